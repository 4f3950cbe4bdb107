import { TurnkeepError } from './error.js';
import type { RawSteps } from './generated/binding.js';
import type { ErrorInfo, Step } from './generated/types.js';

/** The steps that were ready. The stream ends after them if `isLast`, perhaps with an `error`. */
interface Batch {
  steps: Step[];
  isLast: boolean;
  error: ErrorInfo | null;
}

/** @internal Reads a stream of steps, as many at a time as are ready. */
export class Batches {
  readonly #raw: RawSteps;
  #more: Promise<void> | undefined;
  #wake = () => {};
  #error: ErrorInfo | null = null;
  #hasEnded = false;

  constructor(raw: RawSteps) {
    this.#raw = raw;
  }

  /** Gives `undefined` at the end. */
  async next(): Promise<Step[] | undefined> {
    if (this.#more && !this.#hasEnded) await this.#more;
    if (this.#error) throw new TurnkeepError(this.#error.kind, this.#error.message);
    if (this.#hasEnded) return undefined;

    this.#more = new Promise((wake) => (this.#wake = wake));
    const { steps, isLast, error }: Batch = JSON.parse(this.#raw.take(this.#wake));
    this.#error = error;
    if (isLast) this.close();
    return steps;
  }

  /** Ends the stream, also for a `next` that is waiting, and frees what it has buffered. */
  close(): void {
    if (!this.#hasEnded) this.#raw.free();
    this.#hasEnded = true;
    this.#wake();
  }
}

/** @internal The steps of `raw`, one by one. `return()` ends it even while a `next()` waits. */
export function subscription(raw: RawSteps): AsyncIterableIterator<Step> {
  const batches = new Batches(raw);
  const steps = (async function* () {
    for (let batch = await batches.next(); batch; batch = await batches.next()) yield* batch;
  })();
  return {
    next: () => steps.next(),
    return() {
      batches.close();
      return steps.return();
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}
