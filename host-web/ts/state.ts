import { check } from './check.js';
import { TurnkeepError } from './error.js';
import type { RawState } from './generated/binding.js';
import type { JsonValue } from './generated/types.js';
import { toJson } from './json.js';

/** @internal What holds a state's values. */
export type Values = Pick<RawState, 'get' | 'set' | 'snapshot' | 'free'>;

type UseValues = <T>(call: (values: Values) => T) => T;

/** JSON values by key. A chat's are saved with it, survive a clear, and go back with a rewind. */
export class State {
  readonly #use: UseValues;

  /** @internal The values move when a chat is closed, and after a trap. */
  constructor(use: UseValues) {
    this.#use = use;
  }

  /** @internal All values of `state`, which may be anything. */
  static json(state: State): string {
    if (#use in Object(state)) return state.#use((values) => values.snapshot());
    throw new TurnkeepError('invalid_input', '`state` must be a State; make one with `newState()`');
  }

  /** A copy of the value at `key`. */
  get(key: string): JsonValue | undefined {
    check('key', key, 'string');
    const json = this.#use((values) => values.get(key));
    return json === undefined ? undefined : JSON.parse(json);
  }

  /** Stores `value` as JSON. `null` and `undefined` remove the key. */
  set(key: string, value: unknown): void {
    const json = toJson(check('key', key, 'string'), value);
    this.#use((values) => values.set(key, json));
  }

  /** Removes `key`. */
  remove(key: string): void {
    this.set(key, null);
  }

  /** A copy of every key and value. */
  snapshot(): Record<string, JsonValue> {
    return JSON.parse(State.json(this));
  }
}
