import type { TurnkeepError } from '../error.js';
import type { Step } from '../generated/types.js';
import { Progress } from '../steps.js';
import { type TurnEndStep, textReader } from '../turn.js';

/**
 * A turn, on whichever instance runs it. It goes on whether or not it is read, and every loop over
 * it starts from the beginning. If its instance dies, the steps of the turn that resumes it follow.
 */
export interface ServerTurn extends AsyncIterable<Step> {
  /** The `turn_end` step. It resolves for a failed or cancelled turn too. */
  readonly result: Promise<TurnEndStep>;
  /** The answer, piece by piece, as a chat's turn gives it. */
  readonly text: AsyncIterable<string>;
  /** Stops this turn and no other. It resolves once the stop is stored. */
  cancel(): Promise<void>;
}

/** @internal The steps that have reached this instance. */
export class FollowedTurn implements ServerTurn {
  readonly result: Promise<TurnEndStep>;
  readonly #steps: Step[] = [];
  readonly #stop: (turn: Promise<number>) => Promise<void>;
  #finish!: (end: TurnEndStep) => void;
  #waiting: (() => void)[] = [];

  constructor(stop: (turn: Promise<number>) => Promise<void>) {
    this.#stop = stop;
    this.result = new Promise((resolve) => {
      this.#finish = resolve;
    });
  }

  get isOver(): boolean {
    return this.#steps.at(-1)?.type === 'turn_end';
  }

  get text(): AsyncIterable<string> {
    const steps = this as AsyncIterable<Step>;
    return {
      async *[Symbol.asyncIterator]() {
        const read = textReader();
        for await (const step of steps) {
          const text = read(step);
          if (text !== undefined) yield text;
        }
      },
    };
  }

  async cancel(): Promise<void> {
    const first = this.batches().next();
    if (!this.isOver) await this.#stop(first.then(({ value }) => value?.[0]?.turn ?? 0));
  }

  async *[Symbol.asyncIterator](): AsyncIterator<Step> {
    for await (const batch of this.batches()) yield* batch;
  }

  async *batches(): AsyncGenerator<Step[], undefined> {
    for (let given = 0; given < this.#steps.length || !this.isOver; ) {
      if (given === this.#steps.length) await new Promise<void>((wake) => this.#waiting.push(wake));
      const batch = this.#steps.slice(given);
      given += batch.length;
      yield batch;
    }
  }

  add(steps: Step[]): void {
    if (this.isOver || steps.length === 0) return;
    for (const step of steps) this.#steps.push(step);
    const last = this.#steps.at(-1);
    if (last?.type === 'turn_end') this.#finish(last);
    for (const wake of this.#waiting.splice(0)) wake();
  }

  /**
   * Takes the steps of a new holder, which begin with all that the log has. Text that was shown
   * since the last call may be more or less than that, so it is withdrawn and given again.
   */
  restart(steps: Step[]): void {
    const name = (step: Step) => ('name' in step && 'id' in step ? `${step.type} ${step.id}` : '');
    const known = new Set(this.#steps.map(name).filter(Boolean));
    const fresh = steps.slice(steps.findLastIndex((step) => known.has(name(step))) + 1);
    const since = this.#steps.slice(this.#steps.findLastIndex(name) + 1);
    const shown = since.findLast((step) => step.type === 'text' || step.type === 'thought');
    if (shown) {
      const reason = 'another instance took the turn over';
      const { turn, index } = shown;
      this.add([{ turn, index, type: 'retry', attempt: 2, delayMs: 0, reason, withdrawn: true }]);
    }
    const starts = this.#steps.filter((step) => step.type === 'turn_start').map(({ turn }) => turn);
    this.add(fresh.filter((step) => step.type !== 'turn_start' || !starts.includes(step.turn)));
  }

  fail(error: TurnkeepError): void {
    const progress = new Progress();
    for (const step of this.#steps) progress.follow(step);
    this.add([progress.end(error)]);
  }
}
