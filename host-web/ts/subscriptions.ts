import type { Follower, Stay } from './conversation.js';
import type { TurnkeepError } from './error.js';
import type { Step } from './generated/types.js';
import { type Feed, Progress, take } from './steps.js';
import { checkStack } from './wasm/tenant.js';
import { type Weak, weak } from './weak.js';

/** @internal The subscriptions of one chat. They go on when it moves to another instance. */
export class Subscriptions implements Follower {
  // Weak, so that core stops buffering for a reader that was dropped.
  readonly #readers = new Set<Weak<Reader>>();

  /** The steps from now on. A closed chat has none. */
  add(stay: Stay | undefined): AsyncIterableIterator<Step> {
    const reader = new Reader();
    const [steps, known] = [reader.steps(), weak(reader)];
    if (stay) {
      reader.onReturn(stay);
      this.#readers.add(known);
    } else {
      reader.onClose();
    }
    return {
      next: () => steps.next(),
      // Unlike a generator's own `return`, this takes effect while a `next()` waits.
      return: async () => {
        checkStack();
        this.#readers.delete(known);
        reader.stop({});
        return steps.return();
      },
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  }

  onLeave(failure: TurnkeepError | undefined, wasIdle: boolean): void {
    for (const known of this.#readers) known.deref()?.onLeave(failure, wasIdle);
  }

  onReturn(stay: Stay): void {
    for (const known of this.#readers) known.deref()?.onReturn(stay);
  }

  onClose(): void {
    for (const known of this.#readers) known.deref()?.onClose();
    this.#readers.clear();
  }
}

class Reader implements Follower {
  readonly #progress = new Progress();
  #feed: Feed | undefined;
  #unread: Step[] = [];
  #end: { error?: unknown } | undefined;
  #resume = () => {};
  readonly #wake = () => this.#resume();

  async *steps(): AsyncGenerator<Step, void> {
    for (;;) {
      // The wasm is called from a fresh stack, since the reader's may be nearly full.
      await undefined;
      this.#pull();
      if (this.#unread.length > 0) yield* this.#unread.splice(0);
      else if (this.#end?.error) throw this.#end.error;
      else if (this.#end) return;
      else await new Promise<void>((resolve) => (this.#resume = resolve));
    }
  }

  stop(end: { error?: unknown }): void {
    const feed = this.#feed;
    feed?.tenant.attempt(() => feed.raw.free());
    this.#feed = undefined;
    this.#end ??= end;
    this.#wake();
  }

  onLeave(failure: TurnkeepError | undefined, wasIdle: boolean): void {
    const [feed, steps]: [Feed | undefined, Step[]] = [this.#feed, []];
    if (!feed) return;
    const isLast = feed.tenant.rescue(() => feed.raw.take(steps, this.#wake));
    this.#feed = undefined;
    this.#keep(steps);
    // The last steps could not be rescued, so the reader must not think that it has them all.
    if (isLast === undefined) this.#end = { error: failure ?? new Error('steps were lost') };
    else if (failure && !wasIdle) this.#keep([this.#progress.end(failure)]);
    this.#wake();
  }

  onReturn({ raw, tenant }: Stay): void {
    if (!this.#end) this.#feed = { raw: tenant.run(() => raw.subscribeSteps()), tenant };
    this.#wake();
  }

  onClose(): void {
    this.#pull();
    this.stop({});
  }

  #pull(): void {
    if (!this.#feed) return;
    const steps: Step[] = [];
    this.#end = take(this.#feed, steps, this.#wake);
    if (this.#end) this.#feed = undefined;
    this.#keep(steps);
  }

  #keep(steps: Step[]): void {
    for (const step of steps) {
      this.#progress.follow(step);
      this.#unread.push(step);
    }
  }
}
