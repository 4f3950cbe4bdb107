import type { Chat } from './chat.js';
import { type Backing, closed, lost } from './closed.js';
import { describe, type TurnkeepError } from './error.js';
import type { RawChat } from './generated/binding.js';
import type { Parser } from './schemas/parser.js';
import type { Recipe, Setup } from './setup.js';
import type { Values } from './state.js';
import { type Adapter, adapt } from './stores/adapter.js';
import { checkStack, Tenant } from './wasm/tenant.js';

/** A conversation that traps is reopened this often in a row, and then counts as too large. */
const MAX_RETURNS = 3;

/** @internal A conversation while it is in one instance of the wasm. */
export interface Stay {
  tenant: Tenant;
  raw: RawChat;
  /** Where the history's bytes are kept in the wasm's memory. */
  address: number;
  state?: Values;
}

/** @internal Something that reads a conversation as it goes on. */
export interface Follower {
  /** The conversation has left its instance: because of a trap, if there is a `failure`. */
  onLeave(failure: TurnkeepError | undefined, wasIdle: boolean): void;
  /** The conversation has been opened in a new instance. */
  onReturn(stay: Stay): void;
  /** The conversation is about to leave the wasm for good. */
  onClose(): void;
}

/** What is kept of a conversation between two instances. */
interface Luggage {
  history: Uint8Array<ArrayBuffer>;
  overrides: unknown[];
}

/**
 * @internal Keeps a conversation open across traps. After one, it takes the history out of the
 * instance, with all that was not yet saved, and opens it in another as after a crash. The lease
 * is held throughout.
 */
export class Conversation {
  readonly followers = new Set<Follower>();
  readonly #recipe: Recipe;
  readonly #setup: Setup;
  readonly #store: Adapter | undefined;
  #id = '';
  #chat: Chat | undefined;
  #place!: Stay | Luggage | Backing;
  #returns = 0;
  #closing: Promise<void> | undefined;

  /** `wrap` makes the chat that the application and the tools get. */
  static async open(
    recipe: Recipe,
    start: { id?: string | undefined; history?: Uint8Array | undefined },
    wrap: (conversation: Conversation) => Chat,
  ): Promise<Chat> {
    const conversation = new Conversation(recipe);
    const setup = { ...conversation.#setup, ...start, store: conversation.#store };
    for (let isRetry = false; ; isRetry = true) {
      const tenant = new Tenant();
      tenant.onLeave(undefined);
      try {
        const raw = await tenant.run((binding) => binding.open(recipe.spec, setup));
        conversation.#id = tenant.run(() => raw.conversationId());
        conversation.#chat = wrap(conversation);
        conversation.#settle(tenant, raw);
        return conversation.#chat;
      } catch (error) {
        tenant.end();
        // Other chats may have used up the instance's memory, so a fresh instance gets one try.
        if (tenant.failure && !isRetry) continue;
        await conversation.#store?.abandon();
        throw error;
      }
    }
  }

  private constructor(recipe: Recipe) {
    this.#recipe = recipe;
    this.#setup = recipe.telemetry?.instrument(recipe, this) ?? recipe.setup;
    this.#store = recipe.store && adapt(recipe.store);
  }

  get id(): string {
    return this.#id;
  }

  /** Makes a call of the application's. `stay` is absent once the conversation is closed. */
  use<T>(call: (raw: Backing, stay?: Stay) => T): T {
    checkStack();
    this.#returns = 0;
    return this.read(call);
  }

  /** As `use`, on the state. */
  useValues<T>(call: (values: Values) => T): T {
    return this.use((raw, stay) => {
      if (!stay) return call(raw.state());
      stay.state ??= raw.state();
      return call(stay.state);
    });
  }

  /** As `use`, for a follower. */
  read<T>(call: (raw: Backing, stay?: Stay) => T): T {
    const place = this.#arrive();
    return 'tenant' in place ? place.tenant.run(() => call(place.raw, place)) : call(place);
  }

  /** The schema that the conversation was set up to answer by. */
  answerParser(): Parser | undefined {
    return this.#recipe.answer;
  }

  /** Opens a copy, which has the same options and store. */
  fork(wrap: (conversation: Conversation) => Chat): Promise<Chat> {
    const history = this.use((raw) => raw.forkBytes());
    return Conversation.open(this.#recipe, { history }, wrap);
  }

  /** Only the first call can fail. */
  close(): Promise<void> {
    if (this.#closing) return this.#closing.catch(() => {});
    checkStack();
    this.#returns = 0;
    this.#closing = this.#shutDown();
    return this.#closing;
  }

  async #shutDown(): Promise<void> {
    for (;;) {
      const place = this.#arrive();
      if (!('tenant' in place)) return place.shutdown();
      const { tenant, raw } = place;
      tenant.onLeave(undefined);
      const saved = (async () => tenant.run(() => raw.shutdown()))();
      await saved.catch(() => {});
      const remains = tenant.attempt(() => closed(raw, tenant.instance.history(place.address)));
      if (remains) {
        // The chat is freed by hand. The garbage collector does not see the wasm's memory, and
        // would never free a chat that its own tool or hook refers to, since the wasm holds those.
        for (const follower of this.followers) follower.onClose();
        this.#place = remains;
        tenant.end();
        tenant.attempt(() => [place.state?.free(), raw.free()]);
        return saved;
      }
      tenant.end();
      this.#leave(place);
    }
  }

  #settle(tenant: Tenant, raw: RawChat): Stay {
    const stay = { tenant, raw, address: tenant.run(() => raw.bytesAddress()) };
    tenant.chat = this.#chat;
    tenant.onLeave(() => this.#leave(stay));
    this.#place = stay;
    return stay;
  }

  #leave({ tenant, raw, address }: Stay): void {
    const overrides = tenant.rescue(() => raw.overrides()) ?? [];
    this.#place = { history: tenant.instance.history(address), overrides };
    tenant.rescue((binding) => binding.freeHistory(address));
    const wasIdle = tenant.rescue(() => raw.isIdle()) ?? false;
    for (const follower of this.followers) follower.onLeave(tenant.failure, wasIdle);
    // After a trap, reopening at once stores what was unsaved. A conversation that only left a
    // retired instance is reopened when it is next used.
    if (tenant.failure && this.#store && !this.#closing) this.#arrive();
  }

  #arrive(): Stay | Backing {
    if ('tenant' in this.#place) this.#place.tenant.review();
    const place = this.#place;
    if (!('overrides' in place && 'history' in place)) return place;

    let cause: unknown = 'it ran out of memory again and again';
    while (this.#returns++ < MAX_RETURNS) {
      try {
        const stay = this.#reopen(place);
        for (const follower of this.followers) follower.onReturn(stay);
        return stay;
      } catch (error) {
        cause = error;
      }
    }
    const remains = lost(this.#id, place.history, describe(cause), this.#store?.abandon());
    this.#place = remains;
    for (const follower of this.followers) follower.onClose();
    return remains;
  }

  #reopen({ history, overrides: [model, thinking] }: Luggage): Stay {
    const [{ spec }, setup] = [this.#recipe, this.#setup];
    const tenant = new Tenant();
    const raw = tenant.run((binding) => {
      const raw = binding.reopen(spec, { ...setup, id: this.#id, history }, this.#store);
      raw.setModelOverride(JSON.stringify(model ?? null));
      raw.setThinkingOverride(JSON.stringify(thinking ?? null));
      return raw;
    });
    return this.#settle(tenant, raw);
  }
}
