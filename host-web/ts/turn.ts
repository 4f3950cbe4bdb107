import { TurnkeepError } from './error.js';
import type { RawTurn } from './generated/binding.js';
import type { Step } from './generated/types.js';
import { Batches } from './steps.js';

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
    return { [Symbol.asyncIterator]: () => this.#text() };
  }

  /** Cancels this turn and no other. A message that is still queued is withdrawn. */
  cancel(): void {
    this.#raw?.cancel();
  }

  async *[Symbol.asyncIterator](): AsyncIterator<Step> {
    for (let index = 0; index < this.#steps.length || (await this.#more(index)); index += 1) {
      yield this.#steps[index] as Step;
    }
  }

  // It does not build on the loop above, since each generator costs a few promises for each piece.
  async *#text(): AsyncIterator<string> {
    for (let index = 0; index < this.#steps.length || (await this.#more(index)); index += 1) {
      const step = this.#steps[index] as Step;
      if (step.type === 'text') yield step.text;
      if (step.type === 'turn_end' && step.status !== 'done') {
        const { kind = 'cancelled', message = 'the turn was cancelled' } = step.error ?? {};
        throw new TurnkeepError(kind, message);
      }
    }
  }

  /** Waits for the step at `index`, and says whether there is one. */
  async #more(index: number): Promise<boolean> {
    while (index >= this.#steps.length) {
      if (this.#end?.error) throw this.#end.error;
      if (this.#end) return false;
      await new Promise<void>((wake) => this.#readers.push(wake));
    }
    return true;
  }

  async #collect(raw: RawTurn): Promise<TurnEndStep> {
    const batches = new Batches(raw.steps());
    try {
      for (let batch = await batches.next(); batch; batch = await batches.next()) {
        this.#steps.push(...batch);
        this.#wake();
      }
      this.#end = {};
    } catch (error) {
      this.#end = { error };
    }
    this.#wake();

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

  #wake(): void {
    for (const wake of this.#readers.splice(0)) wake();
  }
}
