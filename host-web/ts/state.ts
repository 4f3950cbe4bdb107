import { check } from './check.js';
import type { RawChat } from './generated/binding.js';
import type { JsonValue } from './generated/types.js';
import { toJson } from './json.js';

/** JSON values that are saved with a conversation. They survive a clear, and go back with a rewind. */
export class State {
  readonly #raw: RawChat;

  /** @internal */
  constructor(raw: RawChat) {
    this.#raw = raw;
  }

  /** A copy of the value at `key`. */
  get(key: string): JsonValue | undefined {
    const json = this.#raw.getState(check('key', key, 'string'));
    return json === undefined ? undefined : JSON.parse(json);
  }

  /** Stores `value` as JSON. `null` and `undefined` remove the key. */
  set(key: string, value: unknown): void {
    this.#raw.setState(check('key', key, 'string'), toJson(key, value));
  }

  /** Removes `key`. */
  remove(key: string): void {
    this.set(key, null);
  }

  /** A copy of every key and value. */
  snapshot(): Record<string, JsonValue> {
    return JSON.parse(this.#raw.stateSnapshot());
  }
}
