import type { Chat } from '../chat.js';
import { describe, kindOf, TurnkeepError } from '../error.js';
import type { Step } from '../generated/types.js';
import type { Store } from '../stores/store.js';
import type { Turn } from '../turn.js';
import type { Context } from './context.js';
import { fenced, type Hold, type Hub, type Post, type Reply } from './hub.js';
import type { News, Poster } from './poster.js';

/** How long a conversation that cannot be opened is left alone, unless a request comes. */
const BROKEN_RETRY_MS = 60_000;

/** @internal What a holder needs of its instance. */
export interface Home {
  readonly hub: Hub;
  readonly posters: ReadonlyMap<string, Poster>;
  readonly isDraining: boolean;
  readonly empty: Context;
  open(key: string, store: Store): Promise<Chat>;
  /** Resolves when the reply is stored, or its lease has ended. */
  send(reply: Reply): Promise<void>;
}

/** @internal Runs one conversation for as long as it has work, and then gives up the lease. */
export class Holder {
  /** The number of the latest post that it has taken. */
  delivered = 0;
  readonly #home: Home;
  readonly #relays = new Set<Promise<void>>();
  #chat: Chat | undefined;
  #hasNews = true;
  #isLost = false;
  #wake = () => {};

  constructor(
    readonly hold: Hold,
    home: Home,
  ) {
    this.#home = home;
  }

  /** There may be a new post. */
  hint(): void {
    this.#hasNews = true;
    this.#wake();
  }

  /** Stores nothing more, which leaves the turn for the next holder to resume. */
  lose(): void {
    this.#isLost = true;
    this.#wake();
  }

  /** `context` is that of the request that took the lease, if it is the owner's. */
  async run(context: Context): Promise<void> {
    let retryMs = 0;
    try {
      this.#chat = await context(() => this.#home.open(this.hold.key, this.#store()));
      if (await this.#serve(this.#chat)) return void (await this.#chat.close().catch(() => {}));
    } catch (error) {
      console.warn(`turnkeep: conversation \`${this.hold.key}\` is put off: ${describe(error)}`);
      if (kindOf(error) !== 'store') {
        retryMs = BROKEN_RETRY_MS;
        await this.#refuseAll(error);
      }
    }
    this.#isLost = true;
    for (const poster of this.#home.posters.values()) {
      if (poster.localHolder === this.hold.holder) poster.localHolder = undefined;
    }
    void this.#chat?.close().catch(() => {});
    // Otherwise the lease runs out by itself.
    await this.#home.hub.release(this.hold, retryMs).catch(() => {});
  }

  /** Says whether it finished its work and gave up the lease. */
  async #serve(chat: Chat): Promise<boolean> {
    const { hub } = this.#home;
    // What waits may take back the yes of the turn that is resumed, so it is fetched first.
    let posts = await this.#newPosts();
    chat.sharing().adopt();
    while (!this.#isLost) {
      for (const post of posts) this.#deliver(chat, post);
      const woken = new Promise<void>((wake) => {
        this.#wake = wake;
      });
      if (this.#hasNews && !this.#home.isDraining) {
        posts = await this.#newPosts();
        continue;
      }
      posts = [];
      if (!chat.isIdle() || this.#relays.size > 0) {
        await Promise.race([woken, chat.isIdle() ? Promise.all(this.#relays) : chat.waitForIdle()]);
        continue;
      }
      await chat.sharing().saved();
      if (!chat.isIdle()) continue;
      if (await hub.release(this.hold)) return true;
      if (this.#home.isDraining) break;
      this.#hasNews = true;
    }
    return false;
  }

  /** After a failure, the instance hints again. */
  async #newPosts(): Promise<Post[]> {
    this.#hasNews = false;
    return this.#home.hub.posts(this.hold.key, this.delivered).catch((error) => {
      if (this.delivered === 0) throw error;
      return [];
    });
  }

  #deliver(chat: Chat, { number, tag, ageMs, body }: Post): void {
    this.delivered = number;
    const poster = this.#home.posters.get(tag);
    if (poster) poster.localHolder = this.hold.holder;
    const context = poster?.request.context ?? this.#home.empty;
    let outcome: Turn<unknown> | News;
    try {
      outcome = context(() => chat.sharing().deliver(number, ageMs, body)) ?? { none: true };
    } catch (error) {
      outcome = refusal(error);
    }
    const relay = this.#relay(chat, tag, poster, outcome).catch(() => this.lose());
    this.#relays.add(relay);
    void relay.then(() => this.#relays.delete(relay));
  }

  /** Passes a post's outcome to its poster. The post goes only once that outcome is stored. */
  async #relay(chat: Chat, tag: string, poster: Poster | undefined, outcome: Turn<unknown> | News) {
    let number = 0;
    const tell = async (news: News, isLast: boolean) => {
      if (this.#isLost) return;
      const reply = { ...this.hold, tag, number: number++, isLast };
      poster?.hear(reply.holder, reply.number, news);
      const body = poster ? undefined : JSON.stringify(news);
      if (body || isLast) await this.#home.send({ ...reply, body });
    };
    if (!('result' in outcome)) {
      await chat.sharing().saved();
      return tell(outcome, true);
    }
    // A queued request has no steps yet, and its sender is waiting to hear that it was taken.
    let hasBegun = false;
    const queued = setTimeout(() => void (hasBegun || tell({ steps: [] }, false)));
    for await (const batch of outcome.batches()) {
      hasBegun = true;
      const steps = batch.filter((step: Step) => step.type !== 'turn_end');
      if (steps.length > 0) await tell({ steps }, false);
    }
    clearTimeout(queued);
    const end = (await outcome.result) as Extract<Step, { type: 'turn_end' }>;
    await chat.sharing().saved();
    await tell({ steps: [end] }, true);
  }

  /** The posts stay, so they get their turns once the conversation opens. */
  async #refuseAll(error: unknown): Promise<void> {
    const news = refusal(error);
    for (const { tag } of await this.#home.hub.posts(this.hold.key, 0).catch(() => [])) {
      const [poster, body] = [this.#home.posters.get(tag), JSON.stringify(news)];
      if (poster) poster.hear(this.hold.holder, 0, news);
      else await this.#home.send({ ...this.hold, tag, number: 0, body, isLast: false });
    }
  }

  /** The hub as this holder's chat sees it. The first failure ends the holding. */
  #store(): Store {
    const [{ hub }, { key }] = [this.#home, this.hold];
    let [listing, listed]: (string | undefined)[] = [];
    const guarded = async <T>(call: () => Promise<T>) => {
      if (this.#isLost) throw fenced(key);
      return call().catch((error) => {
        this.lose();
        throw error;
      });
    };
    const write =
      (appends: boolean) => async (_: string, expected: string | undefined, bytes: Uint8Array) => {
        const news = appends && listing === listed ? undefined : listing;
        listed = listing;
        return guarded(() => hub.write(this.hold, { expected, appends, bytes, listing: news }));
      };
    const unsupported = async () => {
      throw new TurnkeepError('unsupported', "a server's chat can reach only its own conversation");
    };
    return {
      lease: async (id) => (id === key ? { release: async () => {} } : unsupported()),
      load: () => guarded(() => hub.read(key)),
      append: write(true),
      replace: write(false),
      delete: unsupported,
      list: unsupported,
      shared: {
        listAs(_, latest) {
          listing = latest;
        },
        posts: (_, after) => guarded(() => hub.posts(key, after)),
      },
    };
  }
}

function refusal(error: unknown): News {
  return {
    error: {
      kind: error instanceof TurnkeepError ? error.kind : 'config',
      message: describe(error),
    },
  };
}
