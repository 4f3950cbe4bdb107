import { TurnkeepError } from './error.js';
import type { RawSteps } from './generated/binding.js';
import type { ErrorInfo, Step } from './generated/types.js';

/** The steps of `raw`, as many at a time as are ready. */
export async function* batches(raw: RawSteps): AsyncGenerator<Step[], undefined> {
  try {
    for (let json = await raw.next(); json !== undefined; json = await raw.next()) {
      const { steps, error }: { steps: Step[]; error: ErrorInfo | null } = JSON.parse(json);
      yield steps;
      if (error) throw new TurnkeepError(error.kind, error.message);
    }
  } finally {
    raw.close();
  }
}

/** The steps of `raw`, one by one. `return()` ends it at once, even while a `next()` waits. */
export function subscription(raw: RawSteps): AsyncIterableIterator<Step> {
  const steps = (async function* () {
    for await (const batch of batches(raw)) yield* batch;
  })();
  return {
    next: () => steps.next(),
    return() {
      raw.close();
      return steps.return();
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}
