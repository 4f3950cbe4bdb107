// One user's HTTP client, on a network that drops, repeats and reorders requests.

import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';
import type { Dice } from './dice.js';
import type { Oracle } from './oracle.js';

/** After this long, what has not happened is taken to be lost. */
export const PATIENCE_MS = 90_000;

/** What all the actors of a run share. */
export interface World {
  oracle: Oracle;
  sockets: string[];
  /** Aborts when something is wrong, which ends every actor. */
  signal: AbortSignal;
  /** Adds `work` to the run, which waits for it and fails if it fails. */
  spawn(work: Promise<unknown>): void;
}

export interface Reply {
  status: number;
  /** The body, or nothing if the connection broke. */
  body: Promise<string | undefined>;
}

export class Client {
  #heldBack: (() => Promise<void>) | undefined;

  constructor(
    readonly world: World,
    readonly user: string,
    readonly dice: Dice,
  ) {}

  /** Posts to any server, and again until one answers. It does not repeat what was accepted. */
  async post(path: string, body: object, { hangsUp = false } = {}): Promise<Reply> {
    const dice = this.dice.fork();
    for (;;) {
      this.world.signal.throwIfAborted();
      const response = await this.#try(dice.pick(this.world.sockets), path, body);
      if (response && response.statusCode !== 503) {
        const reply = {
          status: Number(response.statusCode),
          body: text(response).catch(() => undefined),
        };
        if (reply.status >= 500)
          throw new Error(`${path} gave ${reply.status}: ${await reply.body}`);
        if (hangsUp && !response.complete) {
          this.world.oracle.note('fault', 'dropped-client-connection');
          response.destroy();
        }
        return reply;
      }
      response?.destroy();
      await pause(100 + dice.below(200));
    }
  }

  /** As `post`, but it may hang up, and may send a copy now or after the next request. */
  async postBadly(path: string, body: object): Promise<Reply> {
    const copy = async (fault: string, delayMs: number) => {
      await pause(delayMs);
      this.world.oracle.note('fault', fault);
      await (await this.post(path, body)).body;
    };
    const overtaken = this.#heldBack;
    this.#heldBack = this.dice.oneIn(4) ? () => copy('reordered-post', 0) : undefined;
    if (this.dice.oneIn(3)) this.world.spawn(copy('duplicated-post', this.dice.below(50)));
    const reply = await this.post(path, body, { hangsUp: this.dice.oneIn(4) });
    if (overtaken) this.world.spawn(overtaken());
    return reply;
  }

  async #try(socketPath: string, path: string, body: object): Promise<IncomingMessage | undefined> {
    const headers = { 'content-type': 'application/json', 'x-user': this.user };
    const sent = request({ socketPath, path, headers, method: 'POST', agent: false });
    sent.on('error', () => {}).end(JSON.stringify(body));
    sent.setTimeout(PATIENCE_MS, () => {
      const hang = `${this.user}: the reply to ${path} ${JSON.stringify(body)} never ends`;
      this.world.spawn(Promise.reject(new Error(hang)));
    });
    return once(sent, 'response').then(
      ([response]) => response,
      () => undefined,
    );
  }
}
