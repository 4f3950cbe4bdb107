import { check } from './check.js';
import { TurnkeepError } from './error.js';
import type { RawState } from './generated/binding.js';
import type { JsonValue } from './generated/types.js';
import { toJson } from './json.js';

/** JSON values by key. A chat's are saved with it, survive a clear, and go back with a rewind. */
export class State {
  readonly #raw: RawState;

  /** @internal */
  constructor(raw: RawState) {
    this.#raw = raw;
  }

  /** @internal */
  static raw(state: State): RawState {
    if (#raw in Object(state)) return state.#raw;
    throw new TurnkeepError('invalid_input', '`state` must be a State; make one with `newState()`');
  }

  /** A copy of the value at `key`. */
  get(key: string): JsonValue | undefined {
    const json = this.#raw.get(check('key', key, 'string'));
    return json === undefined ? undefined : JSON.parse(json);
  }

  /** Stores `value` as JSON. `null` and `undefined` remove the key. */
  set(key: string, value: unknown): void {
    this.#raw.set(check('key', key, 'string'), toJson(key, value));
  }

  /** Removes `key`. */
  remove(key: string): void {
    this.set(key, null);
  }

  /** A copy of every key and value. */
  snapshot(): Record<string, JsonValue> {
    return JSON.parse(this.#raw.snapshot());
  }
}
