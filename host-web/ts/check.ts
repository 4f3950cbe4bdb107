// Callers need not be TypeScript, and wasm-bindgen trusts its arguments. What does not reach core
// as JSON is therefore checked here.

import { TurnkeepError } from './error.js';
import type { ErrorKind } from './generated/types.js';

interface Types {
  string: string;
  boolean: boolean;
  function: (...args: never[]) => unknown;
  object: Record<string, unknown>;
  Array: unknown[];
  Uint8Array: Uint8Array;
  AbortSignal: AbortSignal;
}

/**
 * The longest values that are copied into the wasm, where running out of memory ends a turn. Core
 * takes nothing longer, and checks the exact limits itself.
 */
export const MAX_LENGTH = { string: 128 << 20, Uint8Array: 500_000_000 };

/** Finer than `typeof`, and unlike `instanceof` it works on values from another frame. */
export function typeOf(value: unknown): string {
  if (value === null) return 'null';
  if (typeof value !== 'object') return typeof value;
  const tag = Object.prototype.toString.call(value).slice('[object '.length, -1);
  return tag === 'Object' || tag === 'Module' ? 'object' : tag;
}

/** Gives `value` back if it has the type. The message shows no value, which may be a key. */
export function check<T extends keyof Types>(
  name: string,
  value: unknown,
  type: T,
  kind: ErrorKind = 'invalid_input',
): Types[T] {
  if (typeOf(value) !== type) {
    throw new TurnkeepError(kind, `\`${name}\` must be of type ${type}, not ${typeOf(value)}`);
  }
  if (type in MAX_LENGTH) {
    checkLength(name, (value as string).length, MAX_LENGTH[type as keyof typeof MAX_LENGTH]);
  }
  return value as Types[T];
}

/** Refuses what takes more than `limit` bytes. */
export function checkLength(name: string, length: number, limit: number): void {
  if (length <= limit) return;
  const [has, most] = [Math.ceil(length / 1e6), Math.floor(limit / 1e6)];
  const advice = 'keep large files outside the conversation, and attach them by URI';
  throw new TurnkeepError(
    'limit',
    `\`${name}\` takes ${has} MB and the limit is ${most} MB; ${advice}`,
  );
}

/** Rejects what is not an object, or has a key other than those `known`. */
export function checkKeys(
  name: string,
  value: unknown,
  known: readonly string[],
  kind: ErrorKind = 'invalid_input',
): void {
  const unknown = Object.keys(check(name, value, 'object', kind)).find((k) => !known.includes(k));
  if (unknown === undefined) return;
  throw new TurnkeepError(kind, `\`${name}\` has no \`${unknown}\`; use ${known.join(', ')}`);
}

/** The reason that a `Verdict` gives for its no, or `undefined` for a yes. */
export function refusalOf(verdict: unknown, demand = '`verdict` must be'): string | undefined {
  if (verdict === true) return undefined;
  const { refuse } = verdict === false ? { refuse: 'it was not approved.' } : Object(verdict);
  if (typeof refuse === 'string') return refuse;
  throw new TurnkeepError('invalid_input', `${demand} true, false or { refuse: reason }`);
}

/** As `check`, for a string that may be left out. */
export function optional(name: string, value: unknown): string | undefined {
  return value === undefined ? value : check(name, value, 'string');
}

/** Checks an optional turn number. Core cannot, since in JSON a `NaN` reads as if left out. */
export function turnNumber(name: string, value: unknown): number | undefined {
  if (value === undefined || (Number.isSafeInteger(value) && (value as number) >= 0)) {
    return value as number | undefined;
  }
  throw new TurnkeepError('invalid_input', `\`${name}\` must be the number of a turn`);
}
