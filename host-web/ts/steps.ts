import type { TurnkeepError } from './error.js';
import type { RawSteps } from './generated/binding.js';
import type { Step, Usage } from './generated/types.js';
import type { Tenant } from './wasm/tenant.js';

/** @internal */
export const NO_USAGE: Usage = {
  promptTokens: 0,
  cachedTokens: 0,
  outputTokens: 0,
  thoughtTokens: 0,
  totalTokens: 0,
  contextTokens: 0,
};

/** @internal A stream of steps in the wasm. */
export interface Feed {
  raw: RawSteps;
  tenant: Tenant;
}

/**
 * @internal Adds the steps that are ready to `steps`. If the stream has ended, it frees it and
 * says how. `wake` is called when there are more, from inside the wasm, so it may only schedule
 * work. After a trap there are none.
 */
export function take(
  { raw, tenant }: Feed,
  steps: Step[],
  wake: () => void,
): { error?: unknown } | undefined {
  let end = {};
  try {
    if (!tenant.attempt(() => raw.take(steps, wake))) return undefined;
  } catch (error) {
    end = { error };
  }
  tenant.attempt(() => raw.free());
  return end;
}

/** @internal Follows steps, to make up the end of a turn that a trap has cut short. */
export class Progress {
  #turn = 0;
  #index = -1;
  #text = '';
  #isReplyOver = false;

  follow(step: Step): void {
    [this.#turn, this.#index] = [step.turn, step.index];
    if (step.type === 'turn_start') this.#text = '';
    if (step.type === 'tool_call') this.#isReplyOver = true;
    if (step.type !== 'text') return;
    this.#text = this.#isReplyOver ? step.text : this.#text + step.text;
    this.#isReplyOver = false;
  }

  end({ kind, message }: TurnkeepError): Extract<Step, { type: 'turn_end' }> {
    return {
      turn: this.#turn,
      index: this.#index + 1,
      type: 'turn_end',
      status: 'failed',
      text: this.#text,
      calls: [],
      usage: { ...NO_USAGE },
      error: { kind, message },
    };
  }
}
