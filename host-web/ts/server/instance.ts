import type { Chat } from '../chat.js';
import { describe, kindOf, TurnkeepError } from '../error.js';
import type { Store } from '../stores/store.js';
import type { Context } from './context.js';
import { Holder, type Home } from './holder.js';
import type { Hold, Hub, Posted, Reply } from './hub.js';
import { Outbox } from './outbox.js';
import { Poster, type Request } from './poster.js';
import type { FollowedTurn } from './turn.js';

/** How often the store is asked for news while there is work, whatever notifications come. */
const POLL_MS = 200;
/** How long a sender waits to hear whether a holder refuses their request. */
const ACCEPTANCE_MS = 5_000;

/** @internal */
export interface InstanceOptions {
  hub: Hub;
  empty: Context;
  open(key: string, store: Store): Promise<Chat>;
  waitUntil: ((work: Promise<unknown>) => void) | undefined;
}

/** @internal One process's part: it posts, follows, holds what it can, and sweeps up orphans. */
export class Instance implements Home {
  readonly hub: Hub;
  readonly empty: Context;
  readonly open: Home['open'];
  readonly posters = new Map<string, Poster>();
  isDraining = false;
  readonly #waitUntil: InstanceOptions['waitUntil'];
  readonly #holders = new Map<string, { holder: Holder; done: Promise<void>; renewed: number }>();
  readonly #posting = new Set<Promise<unknown>>();
  readonly #outbox: Outbox;
  #stopListening: (() => void) | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #wake = () => {};
  #isWoken = false;
  #isClosed = false;
  #sweptAt = Number.NEGATIVE_INFINITY;
  readonly #watching: Promise<void>;

  constructor({ hub, empty, open, waitUntil }: InstanceOptions) {
    [this.hub, this.empty, this.open, this.#waitUntil] = [hub, empty, open, waitUntil];
    this.#outbox = new Outbox(hub, (holder) => this.#holders.has(holder));
    this.#watching = empty(() => this.#watch());
  }

  /** Stores `request`. The poster then says whether it was taken, and gets its steps. */
  async post(request: Request, turn: FollowedTurn): Promise<Poster> {
    if (this.isDraining) throw closed();
    const poster: Poster = new Poster(request, turn, () => {
      this.posters.delete(poster.cursor.tag);
      clearTimeout(patience);
    });
    const patience = setTimeout(() => poster.assumeAccepted(), ACCEPTANCE_MS);
    this.posters.set(poster.cursor.tag, poster);
    const stored = this.#store(poster);
    this.#posting.add(stored);
    try {
      await stored;
    } catch (error) {
      poster.onOver();
      throw error;
    } finally {
      this.#posting.delete(stored);
    }
    return poster;
  }

  send(reply: Reply): Promise<void> {
    return this.#outbox.send(reply);
  }

  /** Stops the turn of a conversation that has been erased. */
  drop(key: string): void {
    for (const { holder } of this.#holders.values()) if (holder.hold.key === key) holder.lose();
    this.#wakeUp();
  }

  async close(drainMs: number): Promise<void> {
    await Promise.allSettled(this.#posting);
    this.isDraining = true;
    const deadline = setTimeout(() => {
      for (const { holder } of this.#holders.values()) holder.lose();
    }, drainMs);
    while (this.#holders.size > 0)
      await Promise.all([...this.#holders.values()].map(({ done }) => done));
    clearTimeout(deadline);
    this.#isClosed = true;
    this.#wakeUp();
    await this.#watching;
    for (const poster of this.posters.values()) {
      poster.assumeAccepted();
      poster.fail(closed());
    }
  }

  async #store(poster: Poster): Promise<void> {
    const { key, body, creates, voids, context } = poster.request;
    const hold = { key, holder: crypto.randomUUID() };
    const outcome = await this.hub.post(hold, poster.cursor.tag, body, creates, voids);
    if (outcome !== 'taken' && outcome !== 'posted') throw refused(outcome);
    poster.isStored = true;
    if (outcome === 'taken') {
      poster.localHolder = hold.holder;
      const done = this.#hold(hold, context ?? this.empty);
      this.#waitUntil?.(done);
    } else {
      for (const { holder } of this.#holders.values()) if (holder.hold.key === key) holder.hint();
      // The holder may die, and this instance would then be the one to go on.
      this.#waitUntil?.(poster.turn.result);
    }
    if (!this.#stopListening) this.#wakeUp();
  }

  #hold(hold: Hold, context: Context): Promise<void> {
    const holder = new Holder(hold, this);
    const done = this.empty(async () => {
      await holder.run(context);
      this.#holders.delete(hold.holder);
      // Whoever is left waiting here needs a new holder.
      if (this.#remotePosters().some(({ request }) => request.key === hold.key)) this.#sweptAt = 0;
    });
    this.#holders.set(hold.holder, { holder, done, renewed: performance.now() });
    return done;
  }

  async #watch(): Promise<void> {
    const lease = this.hub.leaseMs;
    let [isFailing, polledAt] = [false, 0];
    // Nothing waits on a sweep, since a lease might run out meanwhile.
    let sweeping: Promise<void> | undefined;
    const warn = (error: unknown) => {
      if (!isFailing) console.warn(`turnkeep: the store cannot be reached: ${describe(error)}`);
      isFailing = true;
    };
    while (!this.#isClosed) {
      this.#isWoken = false;
      const isBusy = this.#holders.size > 0 || this.posters.size > 0;
      this.#listen(isBusy);
      const sweepEvery = this.#remotePosters().length > 0 ? Math.min(1_000, lease / 4) : lease / 3;
      if (!sweeping && !this.isDraining && performance.now() - this.#sweptAt >= sweepEvery) {
        this.#sweptAt = performance.now();
        sweeping = this.#sweep()
          .catch(warn)
          .finally(() => {
            sweeping = undefined;
          });
      }
      const pollEvery = Math.min(POLL_MS, lease / 6);
      const renews = performance.now() - polledAt >= pollEvery / 2;
      if (renews) polledAt = performance.now();
      await Promise.all([renews && this.#renew(), this.#readReplies()]).then(() => {
        isFailing &&= !isBusy;
      }, warn);
      if (!this.#isWoken) await this.#sleep(isBusy ? pollEvery : lease / 3, isBusy);
    }
    this.#listen(false);
    await sweeping;
  }

  #listen(isWanted: boolean): void {
    if (isWanted === (this.#stopListening !== undefined)) return;
    this.#stopListening?.();
    this.#stopListening = isWanted
      ? this.hub.listen((holder) => {
          this.#holders.get(holder)?.holder.hint();
          if (holder === '' && this.#remotePosters().length > 0) this.#wakeUp();
        })
      : undefined;
  }

  async #sweep(): Promise<void> {
    const holds = await this.hub.sweep();
    if (this.isDraining)
      return void (await Promise.all(holds.map((it) => this.hub.release(it, 0))));
    for (const hold of holds) void this.#hold(hold, this.empty);
    if (holds.length === 0) return;
    this.#sweptAt = 0;
    this.#wakeUp();
  }

  async #renew(): Promise<void> {
    const [held, now] = [[...this.#holders.values()], performance.now()];
    if (held.length === 0) return;
    try {
      const standing = await this.hub.renew(held.map(({ holder }) => holder.hold));
      for (const entry of held) {
        const lastPost = standing.get(entry.holder.hold.holder);
        entry.renewed = now;
        if (lastPost === undefined) entry.holder.lose();
        else if (lastPost > entry.holder.delivered) entry.holder.hint();
      }
    } catch (error) {
      for (const { holder, renewed } of held) if (now - renewed > this.hub.leaseMs) holder.lose();
      throw error;
    }
  }

  async #readReplies(): Promise<void> {
    const posters = this.#remotePosters();
    if (posters.length === 0) return;
    const replies = await this.hub.replies(posters.map(({ cursor }) => cursor));
    for (const poster of posters.filter(({ localHolder }) => !localHolder)) {
      const { isPosted, rows } = replies.get(poster.cursor.tag) ?? { isPosted: true, rows: [] };
      poster.read(rows);
      if (isPosted || !this.posters.has(poster.cursor.tag) || this.isDraining) continue;
      // Its last reply was lost. A repeat gets the same turn, from the log.
      [poster.cursor.holder, poster.cursor.next] = ['', 0];
      this.posters.delete(poster.cursor.tag);
      poster.cursor.tag = crypto.randomUUID();
      this.posters.set(poster.cursor.tag, poster);
      await this.#store(poster).catch((error) => {
        if (kindOf(error) === 'store') throw error;
        poster.fail(error);
      });
    }
  }

  #remotePosters(): Poster[] {
    return [...this.posters.values()].filter((poster) => poster.isStored && !poster.localHolder);
  }

  #sleep(ms: number, keepsProcessAlive: boolean): Promise<void> {
    return new Promise((wake) => {
      this.#wake = wake;
      this.#timer = setTimeout(wake, ms);
      if (!keepsProcessAlive) this.#timer.unref?.();
    });
  }

  #wakeUp(): void {
    this.#isWoken = true;
    clearTimeout(this.#timer);
    this.#wake();
  }
}

function closed(): TurnkeepError {
  return new TurnkeepError('closed', 'this instance is shutting down; ask another');
}

function refused(outcome: Exclude<Posted, 'taken' | 'posted'>): TurnkeepError {
  if (outcome === 'full') {
    return new TurnkeepError('limit', 'too many requests wait for this conversation; try later');
  }
  const [status, message] =
    outcome === 'deleted'
      ? [410, 'the conversation was deleted; start one under another id']
      : [404, 'there is no such conversation'];
  return Object.assign(new TurnkeepError('invalid_input', message), { status });
}
