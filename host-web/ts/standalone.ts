import type { TurnkeepError } from './error.js';
import type { RawState } from './generated/binding.js';
import type { Binding } from './wasm/instance.js';
import { checkStack, Tenant } from './wasm/tenant.js';

/**
 * @internal The values of a state that belongs to no chat. They move to a new instance after a
 * trap.
 */
export class Standalone {
  #stay: { tenant: Tenant; raw: RawState } | undefined;
  /** Between two instances: the values, or the trap that took them. */
  #luggage: string | TurnkeepError | undefined = '{}';

  use<T>(call: (raw: RawState, binding: Binding) => T): T {
    checkStack();
    this.#stay?.tenant.review();
    const { tenant, raw } = this.#stay ?? this.#enter();
    return tenant.run((binding) => call(raw, binding));
  }

  #enter() {
    const [tenant, json] = [new Tenant(), this.#luggage];
    if (typeof json !== 'string') throw json;
    const raw = tenant.run((binding) => stateOf(binding, json));
    tenant.onLeave(() => {
      this.#luggage = tenant.attempt(() => raw.snapshot()) ?? tenant.rescue(() => raw.snapshot());
      this.#luggage ??= tenant.failure;
      this.#stay = undefined;
    });
    [this.#stay, this.#luggage] = [{ tenant, raw }, undefined];
    return this.#stay;
  }
}

/** @internal A new state with the values of a snapshot. */
export function stateOf(binding: Binding, json: string): RawState {
  const raw = binding.RawState.empty();
  for (const [key, value] of Object.entries(JSON.parse(json))) raw.set(key, JSON.stringify(value));
  return raw;
}
