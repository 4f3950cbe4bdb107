// Callers need not be TypeScript, and wasm-bindgen trusts its arguments. What does not reach core
// as JSON is therefore checked here.

import { TurnkeepError } from './error.js';
import type { ErrorKind } from './generated/types.js';

interface Types {
  string: string;
  function: (...args: never[]) => unknown;
  object: Record<string, unknown>;
  Uint8Array: Uint8Array;
  AbortSignal: AbortSignal;
}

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
  if (typeOf(value) === type) return value as Types[T];
  throw new TurnkeepError(kind, `\`${name}\` must be of type ${type}, not ${typeOf(value)}`);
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
