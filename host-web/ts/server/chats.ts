import type { AnswerOptions, SendOptions } from '../chat.js';
import { check, checkKeys, optional, refusalOf, turnNumber } from '../check.js';
import { type Content, toParts } from '../content.js';
import { TurnkeepError } from '../error.js';
import type { PendingQuestion, TranscriptEntry } from '../generated/types.js';
import { toJson } from '../json.js';
import { readTranscript } from '../open.js';
import type { Awaitable, ChatOptions, Verdict } from '../options.js';
import { checkStore } from '../stores/adapter.js';
import type { Store } from '../stores/store.js';
import { currentContext, emptyContext } from './context.js';
import { FOLLOW, type Hub, hubs, listCursor, type Page, type PageOptions, VOID } from './hub.js';
import { Instance } from './instance.js';
import { type Address, addressOf, encode, keyOf } from './key.js';
import { localHub } from './local-hub.js';
import type { Request } from './poster.js';
import { FollowedTurn, type ServerTurn } from './turn.js';

const DRAIN_MS = 25_000;

/** How a server's conversations are set up. */
export interface ChatsOptions<Schemas = Record<string, unknown>> {
  /** `postgresStore` for any number of processes, or any other store for one. */
  store: Store;
  /**
   * The options of `openChat` for one conversation, without `id`, `store` and `history`. It is asked
   * whenever an instance takes the conversation up. `onPermission` is `'later'` by default.
   */
  options: (
    conversation: Address,
  ) => Awaitable<Omit<ChatOptions<Schemas>, 'id' | 'store' | 'history'>>;
  /** For a host that freezes after the response: is given the work that a request leaves running. */
  waitUntil?: (work: Promise<unknown>) => void;
}

/** Whose conversation is meant. */
export interface UserOptions {
  /** The user whom it belongs to. */
  user: string;
}

/** How a message is sent. It is queued by default, and given an id if it has none. */
export type ServerSendOptions = UserOptions &
  Pick<SendOptions, 'id' | 'after' | 'replace' | 'ifBusy'>;

/** A conversation in a list. */
export interface ListedChat {
  /** Its id. */
  id: string;
  /** The start of its first message. */
  title: string;
  /** When it last changed, in milliseconds since the Unix epoch. */
  updatedAt: number;
  /** Give it as `after` for the page that follows this item. */
  cursor: string;
}

/** A question, with the conversation that it is in. */
export interface ListedQuestion extends PendingQuestion {
  /** That conversation's id. */
  conversationId: string;
  /** The user whom it belongs to. */
  user: string;
  /** Give it as `after` for the page that follows this item. */
  cursor: string;
}

/** Sets up a server's conversations. Any instance on the same store takes any request. */
export function openChats<Schemas = Record<string, unknown>>(
  options: ChatsOptions<Schemas>,
): Chats {
  checkKeys('options', options, ['store', 'options', 'waitUntil'], 'config');
  check('options', options.options, 'function', 'config');
  if (options.waitUntil) check('waitUntil', options.waitUntil, 'function', 'config');
  return new Chats(
    hubs.get(options.store) ?? localHub(checkStore(options.store)),
    options as ChatsOptions,
  );
}

/**
 * A server's conversations. A request that resolves is stored, and survives the death of every
 * instance. One that rejects with kind `store` may or may not be, so repeat it with the same id.
 */
export class Chats {
  readonly #hub: Hub;
  readonly #instance: Promise<Instance>;

  /** @internal */
  constructor(hub: Hub, { options, waitUntil }: ChatsOptions) {
    this.#hub = hub;
    this.#instance = emptyContext().then(
      (empty) => new Instance({ hub, empty, options: (key) => options(addressOf(key)), waitUntil }),
    );
  }

  /** Sends a message, and begins the conversation if there is none. */
  send(id: string, content: Content, options: ServerSendOptions): Promise<ServerTurn> {
    return this.#send(id, options, () => toParts(content));
  }

  /** Goes back to before `turn` and sends its message again, as one operation. */
  regenerate(
    id: string,
    turn: number,
    options: Omit<ServerSendOptions, 'id' | 'replace'>,
  ): Promise<ServerTurn> {
    return this.#send(id, { ...options, replace: turn }, () => undefined);
  }

  /** Answers a question. With `as`, its turn runs in an empty async context. */
  async answer(
    id: string,
    callId: string,
    verdict: Verdict,
    options: UserOptions & AnswerOptions,
  ): Promise<ServerTurn> {
    checkKeys('options', options, ['user', 'by', 'as']);
    const [key, approver] = [keyOf({ id, user: options.user }), optional('as', options.as)];
    const by = optional('by', options.by) ?? (approver === undefined ? options.user : undefined);
    const answer = {
      id: check('callId', callId, 'string'),
      refusal: refusalOf(verdict),
      by,
      approver,
    };
    const context = approver === undefined ? currentContext() : undefined;
    const request = { key, body: toJson('answer', { answer }), context };
    return (await this.#turn(request, { isApprovers: approver !== undefined })) as ServerTurn;
  }

  /** Delivers an event that is not the user speaking. The same `id` again delivers nothing. */
  async trigger(id: string, text: string, options: UserOptions & { id?: string }): Promise<void> {
    checkKeys('options', options, ['user', 'id']);
    const trigger = {
      id: name('id', options.id) ?? crypto.randomUUID(),
      text: check('text', text, 'string'),
    };
    await this.#turn({ key: keyOf({ id, user: options.user }), body: toJson('text', { trigger }) });
  }

  /**
   * Stops `turn`, or the turn of the message `messageId`, or else the one that is running. Any stop
   * voids the user's unspent yes, and none ends a call that an approver has allowed. It resolves
   * once the stop is stored.
   */
  async cancel(
    id: string,
    options: UserOptions & { turn?: number | undefined; messageId?: string | undefined },
  ): Promise<void> {
    checkKeys('options', options, ['user', 'turn', 'messageId']);
    const named = {
      turn: turnNumber('turn', options.turn),
      message: name('messageId', options.messageId),
    };
    await this.#stop(keyOf({ id, user: options.user }), named);
  }

  /** The turn that is running, from its first step, or nothing if none is. */
  async follow(id: string, options: UserOptions): Promise<ServerTurn | undefined> {
    checkKeys('options', options, ['user']);
    const request = { key: keyOf({ id, user: options.user }), body: FOLLOW };
    if (!(await this.#hub.hasWork(request.key))) return undefined;
    return this.#turn(request).catch((error) => {
      if (error.status !== 404 && error.status !== 410) throw error;
      return undefined;
    });
  }

  /** What is stored of a conversation, which is nothing if it does not exist. */
  async transcript(id: string, options: UserOptions): Promise<TranscriptEntry[]> {
    checkKeys('options', options, ['user']);
    const stored = await this.#hub.read(keyOf({ id, user: options.user }));
    return stored ? readTranscript(stored.bytes) : [];
  }

  /** A user's conversations, the latest first. */
  async list(options: UserOptions & PageOptions): Promise<ListedChat[]> {
    checkKeys('options', options, ['user', 'limit', 'after']);
    const rows = await this.#hub.list(
      encode('user', options.user),
      page(options, /^\d{15} [!-~]+$/),
    );
    return rows.map(({ key, title, updatedAt }) => ({
      id: addressOf(key).id,
      title,
      updatedAt,
      cursor: listCursor({ updatedAt, key }),
    }));
  }

  /** The open questions, oldest first: of one `approver`, one `user` or one conversation, or all. */
  async pending(
    options: Partial<Address> & PageOptions & { approver?: string } = {},
  ): Promise<ListedQuestion[]> {
    checkKeys('options', options, ['approver', 'user', 'id', 'limit', 'after']);
    const filter = {
      approver: optional('approver', options.approver),
      owner: 'user' in options ? encode('user', options.user) : undefined,
      key: 'id' in options ? keyOf(options as Address) : undefined,
    };
    return (await this.#hub.pending(filter, page(options, /^\d{1,15}$/))).map((row) => {
      const { id, user } = addressOf(row.key);
      return { ...row.question, conversationId: id, user, cursor: String(row.place) };
    });
  }

  /** Erases a conversation and stops its turn. Its id cannot be used again. */
  async delete(id: string, options: UserOptions): Promise<void> {
    checkKeys('options', options, ['user']);
    const key = keyOf({ id, user: options.user });
    await this.#hub.erase(key);
    (await this.#instance).drop(key);
  }

  /**
   * Takes no more requests, and waits for the turns that run here or are followed from here. Any
   * that is not over after `drainMs`, 25 seconds by default, is left for another instance to resume.
   */
  async close(options: { drainMs?: number } = {}): Promise<void> {
    checkKeys('options', options, ['drainMs']);
    const { drainMs = DRAIN_MS } = options;
    if (!(typeof drainMs === 'number' && drainMs >= 0 && drainMs <= 86_400_000)) {
      throw new TurnkeepError('invalid_input', '`drainMs` must be a number from 0 to 86,400,000');
    }
    await (await this.#instance).close(drainMs);
  }

  /** @internal Voids the user's yes, since what they sent is no valid message but may be a no. */
  async voidConsent(address: Address): Promise<void> {
    await this.#correct(keyOf(address), VOID).catch(() => {});
  }

  /** @internal As `send`, and voids the yes of each request in `follows` that has yet to arrive. */
  sendAfter(follows: string[], id: string, content: Content, options: ServerSendOptions) {
    return this.#send(id, options, () => toParts(content), follows);
  }

  async #send(
    id: string,
    options: ServerSendOptions,
    parts: () => unknown,
    follows?: string[],
  ): Promise<ServerTurn> {
    const [address, context] = [{ id, user: options?.user }, currentContext()];
    const key = keyOf(address);
    let [messageId, body]: [string | undefined, string] = [undefined, ''];
    try {
      checkKeys('options', options, ['user', 'id', 'after', 'replace', 'ifBusy']);
      const [after, replace] = [
        turnNumber('after', options.after),
        turnNumber('replace', options.replace),
      ];
      messageId =
        optional('id', options.id) ?? (replace === undefined ? crypto.randomUUID() : undefined);
      const message = { id: messageId, content: parts(), after, replace, ifBusy: options.ifBusy };
      body = toJson('content', { message: { ...message, follows } });
    } catch (error) {
      await this.voidConsent(address);
      throw error;
    }
    const request = { key, body, context, voids: true, creates: options.replace === undefined };
    // An edit keeps the id of the message that it replaces, so its turn goes by number.
    return (await this.#turn(request, request.creates ? { message: messageId } : {})) as ServerTurn;
  }

  async #stop(key: string, named: Stop) {
    const body = toJson('stop', { stop: { id: crypto.randomUUID(), ...named } });
    await this.#correct(key, body);
  }

  async #correct(key: string, body: string): Promise<void> {
    await (await this.#instance).leave({ ...PLAIN, key, body, voids: true });
  }

  async #turn(request: Posting, stop: Stop = {}): Promise<FollowedTurn | undefined> {
    const turn = new FollowedTurn(async (number) =>
      this.#stop(request.key, stop.message === undefined ? { ...stop, turn: await number } : stop),
    );
    return (await (await this.#instance).post({ ...PLAIN, ...request }, turn)) ? turn : undefined;
  }
}

type Posting = Pick<Request, 'key' | 'body'> & Partial<Request>;

/** What a stop names, and whether it is an approver's, for the turn of their own answer. */
type Stop = { turn?: number | undefined; message?: string | undefined; isApprovers?: boolean };

const PLAIN = { creates: false, voids: false, context: undefined };

/** Checks an optional id. The history keeps it for good, so it has the limit of a message's id. */
function name(option: string, value: unknown): string | undefined {
  const text = optional(option, value);
  if (text === undefined || (text && new TextEncoder().encode(text).length <= 256)) return text;
  throw new TurnkeepError('invalid_input', `\`${option}\` must have 1 to 256 bytes`);
}

function page({ limit = 100, after }: PageOptions, cursor: RegExp): Page {
  if (!Number.isInteger(limit) || limit < 1 || limit > 1_000) {
    throw new TurnkeepError('invalid_input', '`limit` must be a whole number from 1 to 1,000');
  }
  if (after !== undefined && !cursor.test(after)) {
    throw new TurnkeepError(
      'invalid_input',
      '`after` must be the `cursor` of an item of this list',
    );
  }
  return { limit, after };
}
