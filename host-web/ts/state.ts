import { check } from './check.js';
import { TurnkeepError } from './error.js';
import { RawState } from './generated/binding.js';
import type { JsonValue } from './generated/types.js';
import { toJson } from './json.js';

/** @internal What holds a state's values. */
export type Values = Pick<RawState, 'get' | 'set' | 'snapshot' | 'free'>;

/** JSON values by key. A chat's are saved with it, survive a clear, and go back with a rewind. */
export class State {
  readonly #values: () => Values;

  /** @internal A chat's values move when it is closed. */
  constructor(values: () => Values) {
    this.#values = values;
  }

  /** @internal */
  static raw(state: State): RawState {
    if (!(#values in Object(state))) {
      throw new TurnkeepError(
        'invalid_input',
        '`state` must be a State; make one with `newState()`',
      );
    }
    const values = state.#values();
    if (values instanceof RawState) return values;
    const copy = RawState.empty();
    for (const [key, value] of Object.entries(state.snapshot())) copy.set(key, toJson(key, value));
    return copy;
  }

  /** A copy of the value at `key`. */
  get(key: string): JsonValue | undefined {
    const json = this.#values().get(check('key', key, 'string'));
    return json === undefined ? undefined : JSON.parse(json);
  }

  /** Stores `value` as JSON. `null` and `undefined` remove the key. */
  set(key: string, value: unknown): void {
    this.#values().set(check('key', key, 'string'), toJson(key, value));
  }

  /** Removes `key`. */
  remove(key: string): void {
    this.set(key, null);
  }

  /** A copy of every key and value. */
  snapshot(): Record<string, JsonValue> {
    return JSON.parse(this.#values().snapshot());
  }
}
