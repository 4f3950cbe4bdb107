// Guards are plain data, the same as in an agent file. Core checks them when the chat opens.

import type { JsonValue } from './generated/types.js';

/**
 * A condition that admits a tool call or a change of stage.
 *
 * It is true, false or unknown. An unsure, stale or missing answer is unknown, {@link not} leaves
 * it so, and only a true guard holds.
 */
export type Guard =
  | 'confirmed'
  | { confirmed: ConfirmedOptions }
  | { decided: string | Record<string, Expected> }
  | { is_set: string }
  | { eq: Record<string, JsonValue> }
  | { arg_eq: Record<string, string> }
  | { called_ok: string }
  | { all: readonly Guard[] }
  | { any: readonly Guard[] }
  | { not: Guard };

/** Who decides whether a tool's calls run. `unsure` is for a guard that is unknown. */
export type Rule = 'allow' | 'deny' | 'ask' | { when: Guard; unsure?: 'refuse' | 'ask' };

interface ConfirmedOptions {
  /**
   * Turns a call that the user has not agreed to into a question that shows its arguments. They
   * reply by typing, or through `answer`. With no judge, only `answer` counts.
   */
  ask?: boolean;
  /** Replaces the question put to the judge. The tool and its exact arguments still follow it. */
  wording?: string;
  /** How sure the judge must be: above 0.5, and 0.85 by default. */
  atLeast?: number;
}

type Expected = boolean | string | { atLeast: number; atMost?: number } | { atMost: number };

/**
 * Holds when the user, in their latest message, agreed to this very call. One yes admits the tool
 * with those arguments once, and any newer message voids it.
 */
export function confirmed(options?: ConfirmedOptions): Guard {
  return options === undefined ? 'confirmed' : { confirmed: options };
}

/**
 * Holds when `question` has the expected answer. It binds no arguments and is never spent, so it
 * suits routing and intent, not consent.
 *
 * @param expected `true` for `yes`, `chosen` or `scored`; `false` for `no` or `none`; an option's
 * name; or the inclusive bounds of a score.
 */
export function decided(question: string, expected: Expected = true): Guard {
  return { decided: { [question]: expected } };
}

/** Holds when the state has a value at `key`, which may go on with fields and indexes. */
export function isSet(key: string): Guard {
  return { is_set: key };
}

/** Holds when the state has `value` at `key`. */
export function eq(key: string, value: JsonValue): Guard {
  return { eq: { [key]: value } };
}

/** Holds when the call has `argument`, and the state has the same value at `key`. */
export function argEq(argument: string, key: string): Guard {
  return { arg_eq: { [argument]: key } };
}

/** Holds once a call of `tool` has succeeded, even one that was rewound or cleared away. */
export function calledOk(tool: string): Guard {
  return { called_ok: tool };
}

/** Holds when all of `guards` do. */
export function all(...guards: Guard[]): Guard {
  return { all: guards };
}

/** Holds when any of `guards` does. */
export function any(...guards: Guard[]): Guard {
  return { any: guards };
}

/** Holds when `guard` is false. An unknown one stays unknown. */
export function not(guard: Guard): Guard {
  return { not: guard };
}
