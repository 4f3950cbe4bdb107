import { TurnkeepError } from './error.js';
import type { RawTurn } from './generated/binding.js';
import type { Step } from './generated/types.js';
import { batches } from './steps.js';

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

  readonly #raw: RawTurn;
  readonly #steps: Step[] = [];
  readonly #readers: (() => void)[] = [];
  #end: { error?: unknown } | undefined;

  /** @internal */
  constructor(raw: RawTurn) {
    this.#raw = raw;
    this.result = this.#collect();
  }

  /**
   * The answer, piece by piece. It throws unless the turn ends `done`, so a plain loop cannot take
   * a cut answer for a whole one.
   */
  get text(): AsyncIterable<string> {
    return { [Symbol.asyncIterator]: () => this.#text() };
  }

  /** Cancels this turn and no other. A message that is still queued is withdrawn. */
  cancel(): void {
    this.#raw.cancel();
  }

  async *[Symbol.asyncIterator](): AsyncIterator<Step> {
    for (let index = 0; ; ) {
      const step = this.#steps[index];
      if (step) {
        index += 1;
        yield step;
      } else if (!this.#end) await new Promise<void>((wake) => this.#readers.push(wake));
      else if (this.#end.error) throw this.#end.error;
      else return;
    }
  }

  async *#text(): AsyncIterator<string> {
    for await (const step of this) {
      if (step.type === 'text') yield step.text;
      if (step.type === 'turn_end' && step.status !== 'done') {
        const { kind = 'cancelled', message = 'the turn was cancelled' } = step.error ?? {};
        throw new TurnkeepError(kind, message);
      }
    }
  }

  async #collect(): Promise<TurnEndStep> {
    try {
      for await (const batch of batches(this.#raw.steps())) {
        this.#steps.push(...batch);
        this.#wake();
      }
      this.#end = {};
    } catch (error) {
      this.#end = { error };
    }
    this.#wake();

    const last = this.#steps.at(-1);
    if (last?.type === 'turn_end') return last;
    // The steps overflowed core's buffer. The turn has an end all the same.
    const end = JSON.parse(await this.#raw.result());
    return { turn: last?.turn, index: (last?.index ?? 0) + 1, type: 'turn_end', ...end };
  }

  #wake(): void {
    for (const wake of this.#readers.splice(0)) wake();
  }
}
