import type { Hub, Reply } from './hub.js';
import { pause } from './waiting.js';

/** The least time between two statements that carry steps, so that many steps share one. */
const SPACING_MS = 25;
const RETRY_MS = 250;

/** @internal Stores the replies of all of an instance's holders, in order and in few statements. */
export class Outbox {
  readonly #hub: Hub;
  readonly #isHeld: (holder: string) => boolean;
  #waiting: { reply: Reply; done: () => void }[] = [];
  #isSending = false;

  constructor(hub: Hub, isHeld: (holder: string) => boolean) {
    [this.#hub, this.#isHeld] = [hub, isHeld];
  }

  send(reply: Reply): Promise<void> {
    return new Promise((done) => {
      this.#waiting.push({ reply, done });
      if (!this.#isSending) void this.#sendAll();
    });
  }

  async #sendAll(): Promise<void> {
    this.#isSending = true;
    while (this.#waiting.length > 0) {
      const batch = this.#waiting.splice(0);
      const live = () =>
        batch.map(({ reply }) => reply).filter(({ holder }) => this.#isHeld(holder));
      while (live().length > 0 && !(await this.#tried(live()))) await pause(RETRY_MS);
      for (const { done } of batch) done();
      if (batch.some(({ reply }) => !reply.isLast)) await pause(SPACING_MS);
    }
    this.#isSending = false;
  }

  #tried(replies: Reply[]): Promise<boolean> {
    return this.#hub.reply(replies).then(
      () => true,
      () => false,
    );
  }
}
