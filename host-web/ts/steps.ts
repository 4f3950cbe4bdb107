import type { RawSteps } from './generated/binding.js';
import type { Step } from './generated/types.js';

/** The steps that were ready. The stream ends after them if `isLast`. */
interface Batch {
  steps: Step[];
  isLast: boolean;
  error?: unknown;
}

/**
 * @internal Takes the steps that are ready, and frees `raw` after the last. `wake` is called when
 * there are more, from inside the wasm, so it may only schedule work.
 */
export function take(raw: RawSteps, wake: () => void): Batch {
  const batch: Batch = { steps: [], isLast: true, error: undefined };
  try {
    batch.isLast = raw.take(batch.steps, wake);
  } catch (error) {
    batch.error = error;
  }
  if (batch.isLast) raw.free();
  return batch;
}

/** @internal Called by the binding. */
export function addText(steps: Step[], turn: number, index: number, text: string): void {
  steps.push({ turn, index, type: 'text', text });
}

/** @internal Called by the binding. */
export function addJson(steps: Step[], json: string): void {
  steps.push(JSON.parse(json));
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
      if (error) throw error;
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
