// The AI SDK's own client, and a shop for it to talk to.

import { Chat } from '@ai-sdk/react';
import { mergeTests } from '@playwright/test';
import {
  type ChatTransport,
  DefaultChatTransport,
  isToolUIPart,
  lastAssistantMessageIsCompleteWithApprovalResponses,
  type UIMessage,
  validateUIMessages,
} from 'ai';
import pg from 'pg';
import { type ChatOptions, confirmed } from 'turnkeep';
import { postgresStore } from 'turnkeep/postgres';
import { type Chats, chatHandler, type HandlerOptions, openChats } from 'turnkeep/server';
import { scriptedJudge } from 'turnkeep/testing';
import type { UIMetadata } from 'turnkeep/ui';
import { z } from 'zod';
import { test as withPostgres } from '../support/postgres.js';
import { test as withMock } from './fixtures.js';

export type Message = UIMessage<UIMetadata>;

const API = 'http://shop.test/api/chat';

/** The tools note each run in `ran`. */
export function shopTools(ran: string[]) {
  const parameters = z.object({ item: z.string() });
  const run =
    (what: string) =>
    ({ item }: { item: string }) => {
      ran.push(`${what} ${item}`);
      return 'done';
    };
  const describe = ({ item }: { item: string }) => `Refund the ${item}`;
  const when = confirmed({ ask: true });
  return {
    refund: { description: 'Refund', parameters, when, describe, run: run('refund') },
    replace: { description: 'Replace', parameters, when: confirmed(), run: run('replace') },
    escalate: { description: 'Escalate', parameters, approver: 'staff', run: run('escalate') },
    look: { description: 'Look up', parameters, run: run('look') },
  };
}

/** Takes its rulings from the front of `rulings`, and says no when there is none. */
export function judgeWith(rulings: number[]) {
  return scriptedJudge(() => rulings.shift() ?? 0);
}

/** Two instances on one database, which take requests in turn. */
export class Shop {
  readonly ran: string[] = [];
  readonly rulings: number[] = [];
  /** The body of each POST. */
  readonly posted: string[] = [];
  readonly instances: [Chats, Chats];
  options: Partial<ChatOptions> = {};
  handling: Partial<HandlerOptions> = {};
  readonly #pool: pg.Pool;
  #requests = 0;

  constructor(baseUrl: string, connectionString: string) {
    this.#pool = new pg.Pool({ connectionString });
    const [tools, judge] = [shopTools(this.ran), judgeWith(this.rulings)];
    const options = () =>
      ({ apiKey: 'test-key', baseUrl, tools, judge, ...this.options }) as ChatOptions;
    const open = () => openChats({ store: postgresStore(this.#pool), options });
    this.instances = [open(), open()];
  }

  /** Calls a route. `path` is relative to the handler's base path. */
  fetch(path: string, init: RequestInit = {}, user = 'u1'): Promise<Response> {
    const request = new Request(API + path, init);
    if (user) request.headers.set('x-user', user);
    if (typeof init.body === 'string') this.posted.push(init.body);
    const chats = this.instances[this.#requests++ % 2] as Chats;
    return chatHandler(chats, { user: (it) => it.headers.get('x-user'), ...this.handling })(
      request,
    );
  }

  post(path: string, body: unknown, user?: string): Promise<Response> {
    const [headers, text] = [{ 'content-type': 'application/json' }, JSON.stringify(body)];
    const init = { method: 'POST', headers, body: typeof body === 'string' ? body : text };
    return this.fetch(path, init, user);
  }

  /** A client with the stored messages, like a page that has just loaded. */
  async tab(id = 'c1', user?: string): Promise<Chat<Message>> {
    const messages = await (await this.fetch(`/${encodeURIComponent(id)}`, {}, user)).json();
    if (messages.length > 0) await validateUIMessages({ messages });
    const transport = new DefaultChatTransport({
      api: API,
      fetch: (url, init) => this.fetch(String(url).slice(API.length), init, user),
    });
    return client(transport, messages, id);
  }

  async close(): Promise<void> {
    await Promise.all(this.instances.map((chats) => chats.close({ drainMs: 0 })));
    await this.#pool.end();
  }
}

export const test = mergeTests(withMock, withPostgres).extend<{ shop: Shop }>({
  async shop({ mock, database }, use) {
    const shop = new Shop(mock.url, database);
    await use(shop);
    await shop.close();
  },
});

export function client(transport: ChatTransport<Message>, messages: Message[] = [], id = 'c1') {
  const sendAutomaticallyWhen = lastAssistantMessageIsCompleteWithApprovalResponses;
  return new Chat<Message>({ id, messages, transport, sendAutomaticallyWhen });
}

/** Each message on a line, with each call's state. */
export function shown({ messages }: Chat<Message>): string[] {
  const words = (part: Message['parts'][number]) => {
    if (isToolUIPart(part)) return `[${part.type.slice('tool-'.length)} ${part.state}]`;
    if (part.type === 'step-start') return [];
    return part.type === 'text' ? part.text : `[${part.type}]`;
  };
  return messages.map(({ parts }) => parts.flatMap(words).join(' '));
}

/** Resolves as soon as `holds` does. */
export function until(tab: Chat<Message>, holds: () => unknown): Promise<void> {
  return new Promise((resolve) => {
    const look = () => void (holds() && resolve());
    tab['~registerMessagesCallback'](look);
    tab['~registerStatusCallback'](look);
    look();
  });
}

/**
 * Answers the last message's questions in order, and waits for the request that follows. A string
 * is a no with that reason.
 */
export async function press(tab: Chat<Message>, ...verdicts: (boolean | string)[]): Promise<void> {
  const sent = until(tab, () => tab.status === 'submitted');
  const over = sent.then(() => until(tab, () => ['ready', 'error'].includes(tab.status)));
  for (const part of tab.lastMessage?.parts.filter(isToolUIPart) ?? []) {
    if (part.state !== 'approval-requested') continue;
    const verdict = verdicts.shift();
    const reason = typeof verdict === 'string' ? verdict : undefined;
    await tab.addToolApprovalResponse({ id: part.approval.id, approved: verdict === true, reason });
  }
  await over;
}

export function userMessage(id: string, text: string) {
  return { id, role: 'user', parts: [{ type: 'text', text }] };
}

/** The body with which `useChat` sends a first message. */
export function saying(text: string, more: object = {}) {
  return { id: 'c1', trigger: 'submit-message', messages: [userMessage('m1', text)], ...more };
}
