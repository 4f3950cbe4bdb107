import { TurnkeepError } from './error.js';
import type { RawSteps, RawTurn } from './generated/binding.js';
import type { Step } from './generated/types.js';
import { take } from './steps.js';

/** The last step of a turn. */
export type TurnEndStep = Extract<Step, { type: 'turn_end' }>;

/**
 * One message's turn: its steps, from `turn_start` to `turn_end`.
 *
 * The turn runs whether or not it is read, and leaving a loop does not cancel it. Every loop over
 * it, or over its `text`, starts from the beginning.
 */
export class Turn implements AsyncIterable<Step> {
  /** The `turn_end` step. It resolves for a failed or cancelled turn too: look at its `status`. */
  readonly result: Promise<TurnEndStep>;

  #raw: RawTurn | undefined;
  readonly #steps: Step[] = [];
  readonly #readers: (() => void)[] = [];
  #end: { error?: unknown } | undefined;

  /** @internal */
  constructor(raw: RawTurn) {
    this.#raw = raw;
    this.result = this.#collect(raw);
  }

  /**
   * The answer, piece by piece. It throws unless the turn ends `done`, so a plain loop cannot take
   * a cut answer for a whole one.
   */
  get text(): AsyncIterable<string> {
    return { [Symbol.asyncIterator]: () => this.#read(textOf) };
  }

  /** Cancels this turn and no other. A message that is still queued is withdrawn. */
  cancel(): void {
    this.#raw?.cancel();
  }

  [Symbol.asyncIterator](): AsyncIterator<Step> {
    return this.#read((step) => step);
  }

  /** What `pick` finds in each step. A generator would cost several more promises for each. */
  #read<T>(pick: (step: Step) => T | undefined): AsyncIterator<T> {
    let index = 0;
    return {
      next: async () => {
        for (;;) {
          while (index < this.#steps.length) {
            const value = pick(this.#steps[index++] as Step);
            if (value !== undefined) return { done: false, value };
          }
          if (this.#end?.error) throw this.#end.error;
          if (this.#end) return { done: true, value: undefined };
          await new Promise<void>((resume) => this.#readers.push(resume));
        }
      },
    };
  }

  /** Keeps each step as soon as it is ready. It resolves after the last. */
  #follow(raw: RawSteps): Promise<void> {
    return new Promise((done) => {
      const wake = () => void Promise.resolve().then(pull);
      const pull = () => {
        if (this.#end) return;
        const { steps, isLast, error } = take(raw, wake);
        this.#steps.push(...steps);
        if (isLast) this.#end = { error };
        else if (steps.length === 0) return;
        while (this.#readers.length > 0) this.#readers.shift()?.();
        if (this.#end) done();
      };
      pull();
    });
  }

  async #collect(raw: RawTurn): Promise<TurnEndStep> {
    await this.#follow(raw.steps());
    const last = this.#steps.at(-1);
    // After steps that overflowed core's buffer, the turn has an end all the same.
    const end: TurnEndStep =
      last?.type === 'turn_end'
        ? last
        : {
            turn: last?.turn,
            index: (last?.index ?? 0) + 1,
            type: 'turn_end',
            ...JSON.parse(await raw.result()),
          };
    // It holds the whole conversation, which a turn that is kept should not.
    this.#raw = undefined;
    raw.free();
    return end;
  }
}

function textOf(step: Step): string | undefined {
  if (step.type === 'turn_end' && step.status !== 'done') {
    const { kind = 'cancelled', message = 'the turn was cancelled' } = step.error ?? {};
    throw new TurnkeepError(kind, message);
  }
  return step.type === 'text' ? step.text : undefined;
}
