import type { RawSteps } from './generated/binding.js';
import type { Step } from './generated/types.js';
import { subscription } from './steps.js';
import { type Weak, weak } from './weak.js';

/** Where one reader's steps come from. */
interface Source {
  steps: AsyncIterableIterator<Step>;
}

/** @internal The subscriptions of one chat, which can be read on after it has left the wasm. */
export class Subscriptions {
  // Weak, so that core stops buffering for a reader that was dropped.
  readonly #sources = new Set<Weak<Source>>();

  /** The steps of `raw`. A closed chat has none. */
  add(raw: RawSteps | undefined): AsyncIterableIterator<Step> {
    const source = { steps: raw ? subscription(raw) : replay(Promise.resolve({ steps: [] })) };
    const known = weak(source);
    if (raw) this.#sources.add(known);
    return {
      next: () => source.steps.next(),
      return: async () => {
        this.#sources.delete(known);
        await source.steps.return?.();
        return { done: true, value: undefined };
      },
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  }

  /** Takes what has not been read out of the wasm. The streams must have ended. */
  drain(): void {
    for (const known of this.#sources) {
      const source = known.deref();
      if (source) source.steps = replay(rest(source.steps));
    }
    this.#sources.clear();
  }
}

interface Rest {
  steps: Step[];
  error?: unknown;
}

async function rest(source: AsyncIterable<Step>): Promise<Rest> {
  const steps: Step[] = [];
  try {
    for await (const step of source) steps.push(step);
    return { steps };
  } catch (error) {
    return { steps, error };
  }
}

async function* replay(unread: Promise<Rest>): AsyncIterableIterator<Step> {
  const { steps, error } = await unread;
  yield* steps;
  if (error) throw error;
}
