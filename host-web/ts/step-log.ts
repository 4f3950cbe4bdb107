import type { TurnkeepError } from './error.js';
import type { Step } from './generated/types.js';
import { type Feed, Progress, take } from './steps.js';

const DONE = { done: true, value: undefined } as const;

/** @internal Keeps every step of a turn as soon as it is ready, for any number of readers. */
export class StepLog {
  /** Resolves with the last step, once the stream has ended. */
  readonly last: Promise<Step | undefined>;

  readonly #steps: Step[] = [];
  #waiting: (() => void)[] = [];
  #end: { error?: unknown } | undefined;

  constructor(feed: Feed) {
    this.last = new Promise((done) => {
      const wake = () => void Promise.resolve().then(pull);
      const pull = () => {
        if (this.#end) return;
        const count = this.#steps.length;
        this.#end = take(feed, this.#steps, wake);
        const { failure } = feed.tenant;
        if (failure) this.#cutShort(feed, failure);
        if (!this.#end && this.#steps.length === count) return;
        const waiting = this.#waiting;
        this.#waiting = [];
        for (const resume of waiting) resume();
        if (!this.#end) return;
        forget();
        done(this.#steps.at(-1));
      };
      const forget = feed.tenant.onTrap(pull);
      pull();
    });
  }

  #cutShort({ raw, tenant }: Feed, failure: TurnkeepError): void {
    tenant.rescue(() => raw.take(this.#steps, () => {}));
    this.#end = {};
    if (this.#steps.at(-1)?.type === 'turn_end') return;
    const progress = new Progress();
    for (const step of this.#steps) progress.follow(step);
    this.#steps.push(progress.end(failure));
  }

  async *batches(): AsyncGenerator<Step[]> {
    for (let given = 0; given < this.#steps.length || !this.#end; ) {
      if (given === this.#steps.length) await new Promise<void>((wake) => this.#waiting.push(wake));
      const batch = this.#steps.slice(given);
      given += batch.length;
      if (batch.length > 0) yield batch;
    }
  }

  /**
   * Iterates over what `pick` finds in each step, from the first. The iterator is written by hand,
   * since a generator would cost several more promises for each step.
   */
  read<T>(pick: (step: Step) => T | undefined): AsyncIterableIterator<T> {
    const steps = this.#steps;
    let [index, isOpen] = [0, true];
    const asked: { resolve(result: IteratorResult<T>): void; reject(error: unknown): void }[] = [];

    const ready = (): IteratorResult<T> | undefined => {
      if (!isOpen) return DONE;
      while (index < steps.length) {
        const value = pick(steps[index++] as Step);
        if (value !== undefined) return { done: false, value };
      }
      if (this.#end?.error) throw this.#end.error;
      return this.#end && DONE;
    };
    const answer = (): void => {
      for (let first = asked[0]; first; first = asked[0]) {
        try {
          const result = ready();
          if (!result) return void this.#waiting.push(answer);
          first.resolve(result);
        } catch (error) {
          isOpen = false;
          first.reject(error);
        }
        asked.shift();
      }
    };
    const close = (): void => {
      isOpen = false;
      answer();
    };

    return {
      next() {
        // Most steps are there before they are asked for.
        if (asked.length === 0 && index < steps.length) {
          try {
            const result = ready();
            if (result) return Promise.resolve(result);
          } catch (error) {
            isOpen = false;
            return Promise.reject(error);
          }
        }
        return new Promise((resolve, reject) => {
          if (asked.push({ resolve, reject }) === 1) answer();
        });
      },
      async return(value) {
        close();
        return { done: true, value };
      },
      async throw(error) {
        close();
        throw error;
      },
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  }
}
