import { describe, kindOf, TurnkeepError } from '../error.js';
import type { Context } from './context.js';
import { Holder, type Home } from './holder.js';
import {
  ACCEPTANCE_MS,
  FOLLOW,
  type Hold,
  type Hub,
  type Posted,
  type Reply,
  UNHEARD,
} from './hub.js';
import { Outbox } from './outbox.js';
import { Poster, type Request } from './poster.js';
import type { FollowedTurn } from './turn.js';
import { within } from './waiting.js';

/** How often the store is asked for news while there is work, whatever notifications come. */
const POLL_MS = 200;
const NEVER = Number.NEGATIVE_INFINITY;

/** @internal */
export interface InstanceOptions {
  hub: Hub;
  empty: Context;
  options: Home['options'];
  waitUntil: ((work: Promise<unknown>) => void) | undefined;
}

/**
 * @internal One process of a server. It stores requests as posts, follows their turns, holds the
 * conversations whose leases it gets, and takes up those that other instances have left.
 */
export class Instance implements Home {
  readonly hub: Hub;
  readonly empty: Context;
  readonly options: Home['options'];
  readonly posters = new Map<string, Poster>();
  isDraining = false;
  readonly #waitUntil: InstanceOptions['waitUntil'];
  readonly #holders = new Map<string, { holder: Holder; done: Promise<void>; renewed: number }>();
  /** The holders of each conversation. One that has lost its lease may be here beside the next. */
  readonly #byKey = new Map<string, Set<string>>();
  readonly #posting = new Set<Promise<unknown>>();
  readonly #outbox: Outbox;
  #stopListening: (() => void) | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #wake = () => {};
  #isWoken = false;
  #isClosed = false;
  #sweptAt = NEVER;
  #isResting = true;
  readonly #watching: Promise<void>;

  constructor({ hub, empty, options, waitUntil }: InstanceOptions) {
    [this.hub, this.empty, this.options, this.#waitUntil] = [hub, empty, options, waitUntil];
    this.#outbox = new Outbox(hub, (holder) => this.#holders.get(holder)?.holder.isLost === false);
    this.#watching = empty(() => this.#watch());
  }

  /** Stores `request`, and has `turn` get its steps. Says whether it began or met a turn. */
  async post(request: Request, turn: FollowedTurn): Promise<boolean> {
    const poster: Poster = new Poster(request, turn, () => this.posters.delete(poster.cursor.tag));
    this.posters.set(poster.cursor.tag, poster);
    await this.#admit(request, turn.result, () => this.#storeFor(poster)).catch((error) => {
      poster.fail(error);
      throw error;
    });
    return within(ACCEPTANCE_MS, poster.accepted, () => {
      poster.assumeAccepted();
      return true;
    });
  }

  /** Stores a request whose outcome nobody waits for. */
  async leave(request: Request): Promise<void> {
    await this.#admit(request, undefined, () =>
      this.#store(request, UNHEARD + crypto.randomUUID()),
    );
  }

  send(reply: Reply): Promise<void> {
    return this.#outbox.send(reply);
  }

  rouse(key: string): Promise<void> {
    return this.leave({ key, body: FOLLOW, creates: false, voids: false, context: undefined });
  }

  /** Stops the turn of a conversation that has been erased. */
  drop(key: string): void {
    for (const { holder } of this.#holdersOf(key)) holder.lose();
    this.#wakeUp();
  }

  async close(drainMs: number): Promise<void> {
    this.isDraining = true;
    await Promise.allSettled(this.#posting);
    const holders = () => Promise.all([...this.#holders.values()].map(({ done }) => done));
    // Those who follow a turn of another instance get its end too.
    const turns = [...this.posters.values()].map(({ turn }) => turn.result);
    await within<unknown>(drainMs, Promise.all([holders(), ...turns]), () => {});
    for (const { holder } of this.#holders.values()) holder.lose();
    await holders();
    this.#isClosed = true;
    this.#wakeUp();
    await this.#watching;
    for (const poster of this.posters.values()) {
      poster.assumeAccepted();
      poster.fail(closed());
    }
  }

  async #admit(request: Request, end: Promise<unknown> | undefined, store: () => Promise<void>) {
    if (this.isDraining) throw closed();
    const stored = store();
    this.#posting.add(stored);
    await stored.finally(() => this.#posting.delete(stored));
    // The work includes any holder here, since this instance may take over from one that dies.
    const released = () => Promise.all(this.#holdersOf(request.key).map(({ done }) => done));
    try {
      this.#waitUntil?.(Promise.resolve(end).then(released));
    } catch (error) {
      // The request is stored, so it must not seem to have failed.
      console.warn(`turnkeep: \`waitUntil\` failed: ${describe(error)}`);
    }
  }

  async #storeFor(poster: Poster): Promise<void> {
    await this.#store(poster.request, poster.cursor.tag);
    poster.isStored = true;
  }

  async #store({ key, body, creates, voids, context }: Request, tag: string): Promise<void> {
    const hold = { key, holder: crypto.randomUUID() };
    const outcome = await this.hub.post(hold, tag, body, creates, voids);
    if (outcome === 'taken') {
      const poster = this.posters.get(tag);
      if (poster) poster.localHolder = hold.holder;
      this.#hold(hold, context ?? this.empty);
    } else if (outcome === 'posted') {
      for (const { holder } of this.#holdersOf(key)) holder.hint();
    } else {
      throw refused(outcome);
    }
    if (this.#isResting) this.#wakeUp();
  }

  #holdersOf(key: string) {
    return [...(this.#byKey.get(key) ?? [])].flatMap((holder) => this.#holders.get(holder) ?? []);
  }

  #hold(hold: Hold, context: Context): void {
    const [holder, namesakes] = [
      new Holder(hold, this),
      this.#byKey.get(hold.key) ?? new Set<string>(),
    ];
    const done = this.empty(async () => {
      const isFinished = await holder.run(context);
      this.#holders.delete(hold.holder);
      namesakes.delete(hold.holder);
      if (namesakes.size === 0) this.#byKey.delete(hold.key);
      // The posters that still wait must now look for another holder's replies. That holds even if
      // this holder found no work, since its lease may have run out before it looked.
      for (const poster of this.posters.values()) {
        if (poster.localHolder === hold.holder) poster.localHolder = undefined;
        if (holder.failure && poster.request.key === hold.key) poster.noteFailure(holder.failure);
      }
      if (!isFinished) this.#sweptAt = NEVER;
    });
    this.#byKey.set(hold.key, namesakes.add(hold.holder));
    this.#holders.set(hold.holder, { holder, done, renewed: performance.now() });
  }

  async #watch(): Promise<void> {
    const lease = this.hub.leaseMs;
    let [isFailing, polledAt, busyAt] = [false, NEVER, NEVER];
    // The loop does not wait for a sweep, since a lease might run out meanwhile.
    let sweeping: Promise<void> | undefined;
    const warn = (error: unknown) => {
      if (!isFailing) console.warn(`turnkeep: the store cannot be reached: ${describe(error)}`);
      isFailing = true;
    };
    while (!this.#isClosed) {
      this.#isWoken = false;
      const isBusy = this.#holders.size > 0 || this.posters.size > 0;
      this.#isResting = !isBusy;
      if (isBusy) busyAt = performance.now();
      // Listening goes on through a short lull, so that a quiet server does not connect for each
      // turn.
      this.#listen(performance.now() - busyAt < lease / 3);
      const sweepEvery = this.#remotePosters().length > 0 ? Math.min(1_000, lease / 4) : lease / 3;
      if (!sweeping && !this.isDraining && performance.now() - this.#sweptAt >= sweepEvery) {
        this.#sweptAt = performance.now();
        sweeping = this.#sweep()
          .then(() => {
            isFailing = false;
          }, warn)
          .finally(() => {
            sweeping = undefined;
          });
      }
      const pollEvery = Math.min(POLL_MS, lease / 6);
      const renews = performance.now() - polledAt >= pollEvery / 2;
      if (renews) polledAt = performance.now();
      await Promise.all([renews && this.#renew().catch(warn), this.#readReplies().catch(warn)]);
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
    for (const hold of holds) this.#hold(hold, this.empty);
    if (holds.length === 0) return;
    this.#sweptAt = NEVER;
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
      this.#repost(poster);
    }
  }

  /**
   * Posts a request again whose last reply was lost. The repeat gets the same turn, from the log.
   */
  #repost(poster: Poster): void {
    this.posters.delete(poster.cursor.tag);
    poster.startOver();
    this.posters.set(poster.cursor.tag, poster);
    const stored = this.#storeFor(poster).catch((error) => {
      // The next read of the replies shows whether the post was stored after all.
      if (kindOf(error) === 'store') poster.isStored = true;
      else poster.fail(error);
    });
    this.#posting.add(stored);
    void stored.then(() => this.#posting.delete(stored));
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
