import { TurnkeepError } from './error.js';
import type { RawSteps } from './generated/binding.js';
import type { ErrorInfo, Step } from './generated/types.js';

/** The steps that were ready. The stream ends after them if `isLast`. */
interface Batch {
  steps: Step[];
  isLast: boolean;
  error: ErrorInfo | null;
}

/**
 * @internal Takes the steps that are ready, and frees `raw` after the last. `wake` is called when
 * there are more, from inside the wasm, so it may only schedule work.
 */
export function take(raw: RawSteps, wake: () => void): Batch {
  const batch: Batch = JSON.parse(raw.take(wake));
  if (batch.isLast) raw.free();
  return batch;
}

/** @internal The steps of `raw`, one by one. `return()` ends it even while a `next()` waits. */
export function subscription(raw: RawSteps): AsyncIterableIterator<Step> {
  let [isOpen, wake] = [true, () => {}];
  const all = (async function* () {
    while (isOpen) {
      const more = new Promise<void>((resolve) => (wake = resolve));
      const { steps, isLast, error } = take(raw, wake);
      isOpen = !isLast;
      yield* steps;
      if (error) throw new TurnkeepError(error.kind, error.message);
      if (isOpen) await more;
    }
  })();
  return {
    next: () => all.next(),
    return() {
      if (isOpen) raw.free();
      isOpen = false;
      wake();
      return all.return();
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}
