import { fieldsOf } from '../bind-tool.js';
import type { Chat } from '../chat.js';
import { check, typeOf } from '../check.js';
import { describe, TurnkeepError } from '../error.js';
import { flatten } from '../flatten.js';
import type { Step } from '../generated/types.js';
import { openChat } from '../open.js';
import type { Awaitable, ChatOptions } from '../options.js';
import { OPTIONS } from '../setup.js';
import type { Tool } from '../tool.js';
import type { Turn } from '../turn.js';
import type { Context } from './context.js';
import { heldStore } from './held-store.js';
import {
  ACCEPTANCE_MS,
  fenced,
  type Hold,
  type Hub,
  type Post,
  type Reply,
  UNHEARD,
  VOID,
  warnPutOff,
} from './hub.js';
import type { News, Poster } from './poster.js';
import { pause, within } from './waiting.js';

const FRAME_MS = 16;
const OPTIONS_MS = 30_000;
/** How long the lease is kept for the result of a tool that has outlived its turn. */
const LATE_RESULT_MS = 60_000;
/** The longest pause before a history that could not be read is tried again. */
const REREAD_MS = 60_000;
const DAY_MS = 86_400_000;

/** @internal What a holder needs of its instance. */
export interface Home {
  readonly hub: Hub;
  readonly posters: ReadonlyMap<string, Poster>;
  readonly isDraining: boolean;
  readonly empty: Context;
  options(key: string): Awaitable<ChatOptions>;
  /** Resolves when the reply is stored, or its lease has ended. */
  send(reply: Reply): Promise<void>;
  /** Has a holder look at the conversation's posts now, even if it was put off. */
  rouse(key: string): Promise<void>;
}

type Tell = (news: News, isLast: boolean) => Promise<void>;

/** @internal Runs one conversation for as long as it has work, and then gives up the lease. */
export class Holder {
  /** The number of the latest post that has been given to the chat. */
  delivered = 0;
  isLost = false;
  /** The failure of the store that stopped it, if one did. */
  failure: unknown;
  readonly #home: Home;
  /** The work that has to finish before the lease is given up. */
  readonly #duties = new Set<Promise<unknown>>();
  readonly #runningTools = new Set<Promise<unknown>>();
  #chat: Chat | undefined;
  #hasNews = true;
  #wake = () => {};
  #giveUp = () => {};
  readonly #lost = new Promise<undefined>((resolve) => {
    this.#giveUp = () => resolve(undefined);
  });

  constructor(
    readonly hold: Hold,
    home: Home,
  ) {
    this.#home = home;
  }

  /** Tells the holder that there may be a new post. */
  hint(): void {
    this.#hasNews = true;
    this.#wake();
  }

  /** Stops the holder from storing anything more, which leaves its turn for the next to resume. */
  lose(failure?: unknown): void {
    if (!this.isLost) this.failure = failure;
    this.isLost = true;
    this.#giveUp();
    this.#wake();
    void this.#chat?.close().catch(() => {});
  }

  /**
   * Says whether all the work was finished. The chat is opened in `context`, which is that of the
   * request that took the lease if the owner made it, and otherwise empty.
   */
  async run(context: Context): Promise<boolean> {
    const { hub } = this.#home;
    let retryMs = 0;
    try {
      this.#chat = await context(() => this.#open());
      if (await this.#serve(this.#chat)) {
        await this.#chat.close().catch(() => {});
        return true;
      }
    } catch (error) {
      if (!this.isLost || this.failure) {
        warnPutOff(this.hold.key, error);
        if (!this.#chat) retryMs = await this.#putOff(error).catch(() => 0);
      }
    }
    this.lose();
    // A fault that lasts must not be tried again without a pause.
    if (!this.#home.isDraining) retryMs = Math.max(retryMs, hub.leaseMs / 15);
    // If the release fails, the lease runs out by itself.
    await hub.release(this.hold, Math.round(retryMs)).catch(() => {});
    if (this.delivered > 0 && !this.#chat) await this.#passOnLatePosts().catch(() => {});
    return false;
  }

  /** Deals with a conversation that did not open, and gives the time until the next try. */
  async #putOff(error: unknown): Promise<number> {
    const posts = await this.#home.hub.posts(this.hold.key, 0);
    // The pause grows with the wait so far. A store may fail in passing, so that refuses nobody.
    const waitedMs = posts[0]?.ageMs ?? REREAD_MS;
    if (this.failure) return Math.min(waitedMs / 4, REREAD_MS);
    this.delivered = posts.at(-1)?.number ?? 0;
    await this.#refuseAll(posts, error);
    return Math.min(waitedMs, 20 * DAY_MS);
  }

  /** A request that came between the refusals and the release would wait out the whole pause. */
  async #passOnLatePosts(): Promise<void> {
    const late = await this.#home.hub.posts(this.hold.key, this.delivered);
    if (late.some(({ tag }) => !tag.startsWith(UNHEARD))) await this.#home.rouse(this.hold.key);
  }

  async #open(): Promise<Chat> {
    const { key } = this.hold;
    const asked = Promise.race([this.#home.options(key), this.#lost]);
    const own = await within(OPTIONS_MS, asked, () => {
      throw new TurnkeepError('config', `\`options\` gave nothing in ${OPTIONS_MS / 1000} s`);
    });
    if (this.isLost) throw fenced(key);
    const options = flatten(check('options', own, 'object', 'config'), OPTIONS) as ChatOptions;
    const { onPermission = 'later', tools = {} } = options;
    const watched = Object.entries(flatten(check('tools', tools, 'object', 'config'))).map(
      ([name, tool]) => [name, this.#watched(tool as Tool)],
    );
    const store = heldStore(this.#home.hub, this.hold, this);
    return openChat({
      ...options,
      onPermission,
      tools: Object.fromEntries(watched),
      id: key,
      store,
      history: undefined,
    });
  }

  #watched(tool: Tool): Tool {
    if (typeOf(tool) !== 'object' || typeof tool.run !== 'function') return tool;
    const run: Tool['run'] = (...args) => {
      const result = Promise.resolve(tool.run(...args));
      const over: Promise<unknown> = Promise.allSettled([result]).then(() =>
        this.#runningTools.delete(over),
      );
      this.#runningTools.add(over);
      return result;
    };
    return {
      ...fieldsOf(tool),
      run,
      ...(typeof tool.describe === 'function' && { describe: tool.describe.bind(tool) }),
    };
  }

  /**
   * Delivers posts until no work is left. Gives true after releasing the lease, false if it is
   * lost.
   */
  async #serve(chat: Chat): Promise<boolean> {
    const { hub } = this.#home;
    // A waiting post may take back the yes of the turn that `adopt` resumes, so posts come first.
    this.#hasNews = false;
    let posts = await hub.posts(this.hold.key, 0);
    if (!this.isLost) chat.sharing().adopt();
    while (!this.isLost) {
      for (const post of posts.splice(0)) this.#add(this.#relay(chat, post));
      const woken = new Promise<void>((wake) => {
        this.#wake = wake;
      });
      if (this.#hasNews) {
        this.#hasNews = false;
        // If this fails, the instance hints again when it next renews the lease.
        posts = await hub.posts(this.hold.key, this.delivered).catch(() => []);
      } else if (!chat.isIdle() || this.#duties.size > 0) {
        await Promise.race([woken, chat.isIdle() ? Promise.all(this.#duties) : chat.waitForIdle()]);
      } else if (this.#runningTools.size > 0) {
        // The pause lets core take the results in.
        const results = Promise.all(this.#runningTools).then(() => pause(0));
        this.#add(within(LATE_RESULT_MS, Promise.race([results, this.#lost]), () => {}));
        this.#runningTools.clear();
      } else {
        await chat.sharing().saved();
        if (!chat.isIdle()) continue;
        if (await hub.release(this.hold)) return true;
        this.#hasNews = true;
      }
    }
    return false;
  }

  #add(work: Promise<unknown>): void {
    const duty: Promise<unknown> = work
      .catch(() => this.lose())
      .then(() => this.#duties.delete(duty));
    this.#duties.add(duty);
  }

  /**
   * Delivers a post, and tells its sender the outcome. The last reply removes the post, so that is
   * sent only once the history is stored.
   */
  async #relay(chat: Chat, { number, tag, ageMs, body }: Post): Promise<void> {
    this.delivered = number;
    const [poster, tell] = [this.#home.posters.get(tag), this.#teller(tag)];
    if (poster) poster.localHolder = this.hold.holder;
    const [context, postedAt] = [
      poster?.request.context ?? this.#home.empty,
      performance.now() - ageMs,
    ];
    const deliver = (): Turn<unknown> | News => {
      try {
        const age = Math.round(performance.now() - postedAt);
        return context(() => chat.sharing().deliver(number, age, body)) ?? { none: true };
      } catch (error) {
        return refusal(error);
      }
    };
    let outcome = deliver();
    // The sender of an old post may have been told that it was accepted. So if the chat's queue is
    // full, the post waits for room and is not refused.
    while (
      ageMs > ACCEPTANCE_MS / 2 &&
      'error' in outcome &&
      outcome.error.kind === 'limit' &&
      !chat.isIdle()
    ) {
      await chat.waitForIdle();
      outcome = deliver();
    }
    if ('result' in outcome) outcome = { steps: [await this.#follow(outcome, tell)] };
    await chat.sharing().saved();
    await tell(outcome, true);
  }

  /** Tells the sender each step of `turn` except `turn_end`, which is returned. */
  async #follow(turn: Turn<unknown>, tell: Tell): Promise<Step> {
    // A queued request has no steps yet, and its sender is waiting to hear that it was taken.
    let [hasBegun, toldAt] = [false, Number.NEGATIVE_INFINITY];
    const queued = setTimeout(() => void (hasBegun || tell({ steps: [] }, false)));
    for await (const batch of turn.batches()) {
      const steps = batch.filter((step: Step) => step.type !== 'turn_end');
      if (steps.length === 0) continue;
      hasBegun = true;
      await tell({ steps }, false);
      if (!steps.every(({ type }) => type === 'text' || type === 'thought')) continue;
      // Text that comes faster than a screen shows it is passed on in fewer and longer batches.
      const isDense = performance.now() - toldAt < FRAME_MS / 2;
      if (isDense) await within<unknown>(FRAME_MS, turn.result, () => {});
      toldAt = performance.now();
    }
    clearTimeout(queued);
    const end = (await turn.result) as Extract<Step, { type: 'turn_end' }>;
    // A trap in the wasm has emptied the queue. The next holder finds this post again.
    if (!hasBegun && end.error?.kind === 'interrupted') this.lose();
    return end;
  }

  #teller(tag: string): Tell {
    const poster = this.#home.posters.get(tag);
    let number = 0;
    return async (news, isLast) => {
      if (this.isLost) return;
      const body = poster || tag.startsWith(UNHEARD) ? undefined : JSON.stringify(news);
      const reply = { ...this.hold, tag, number: number++, body, isLast };
      // The sender hears of a refusal only once the post is removed, or another holder could still
      // run a request that was reported as refused.
      const isRefusal = 'error' in news;
      if (!isRefusal) poster?.hear(reply.holder, reply.number, news);
      if (body || isLast) await this.#home.send(reply);
      if (isRefusal && !this.isLost) poster?.hear(reply.holder, reply.number, news);
    };
  }

  /** Refuses each request whose sender is here and has heard nothing yet. Any other stays stored. */
  async #refuseAll(posts: Post[], error: unknown): Promise<void> {
    const { hub, posters } = this.#home;
    const refused = posts
      .flatMap(({ tag }) => posters.get(tag) ?? [])
      .filter((it) => !it.isAcknowledged);
    const kept = posts.filter(({ tag }) => !refused.some(({ cursor }) => cursor.tag === tag));
    if (refused.some(({ request }) => request.voids) && kept.at(-1)?.body !== VOID) {
      await hub.post(this.hold, UNHEARD + crypto.randomUUID(), VOID, false, true);
    }
    const message = `the request is stored, and waits until the conversation opens: ${describe(error)}`;
    for (const poster of refused) poster.localHolder = this.hold.holder;
    await Promise.all([
      ...refused.map(({ cursor }) => this.#teller(cursor.tag)(refusal(error), true)),
      ...kept.map(({ tag }) => this.#teller(tag)({ error: { kind: 'store', message } }, false)),
    ]);
  }
}

function refusal(error: unknown): News {
  const kind = error instanceof TurnkeepError ? error.kind : 'config';
  return { error: { kind, message: describe(error) } };
}
