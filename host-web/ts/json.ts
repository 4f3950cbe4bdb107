import { checkLength, MAX_LENGTH } from './check.js';
import { describe, TurnkeepError } from './error.js';

/** An escaped backslash, or half a surrogate pair: `JSON.stringify` leaves whole pairs as they are. */
const ESCAPES = /\\(?:\\|ud[89a-f][0-9a-f]{2})/g;

type Replacer = (key: string, value: unknown) => unknown;

/** JSON refuses a bigint, and writes any `Set` or `Map` as `{}`. */
const keepAll: Replacer = (_, value) => {
  if (typeof value === 'bigint') return String(value);
  return value instanceof Set || value instanceof Map ? [...value] : value;
};

/** JSON that Rust can read: `undefined` is `null`, and half a surrogate pair is U+FFFD. */
export function stringify(value: unknown, name = 'value', replacer = keepAll): string {
  const json: string = JSON.stringify(value, replacer) ?? 'null';
  checkLength(name, json.length, MAX_LENGTH.string);
  return json.replace(ESCAPES, (found) => (found === '\\\\' ? found : '\ufffd'));
}

/** The JSON of the argument called `name`. */
export function toJson(name: string, value: unknown): string {
  try {
    return stringify(value, name);
  } catch (cause) {
    if (cause instanceof TurnkeepError) throw cause;
    throw new TurnkeepError('invalid_input', `\`${name}\` is not JSON: ${describe(cause)}`, {
      cause,
    });
  }
}
