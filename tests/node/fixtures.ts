import { type Chat, type ChatOptions, openChat, type Step, type Turn } from 'turnkeep';
import { test as base, type Mock } from '../support/mock.js';

export { expect } from '@playwright/test';
export { call, hangAfter, NO, YES } from '../support/mock.js';

/** A PNG of one pixel, in base64. */
export const PNG =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==';

type Open = <Schemas>(options?: ChatOptions<Schemas>) => Promise<Chat>;

/** `open` is `openChat` on the mock. What it opened is closed after the test. */
export const test = base.extend<{ open: Open }>({
  async open({ mock }, use) {
    const chats: Chat[] = [];
    await use(async (options) => {
      const chat = await openChat({ apiKey: 'test-key', baseUrl: mock.url, ...options });
      chats.push(chat);
      return chat;
    });
    await Promise.all(chats.map((chat) => chat.close()));
  },
});

/** The environment that points a child process at the mock. */
export function mockEnv(mock: Mock) {
  return { GEMINI_API_KEY: 'test-key', GOOGLE_GEMINI_BASE_URL: mock.url };
}

export async function collect<T>(items: AsyncIterable<T>): Promise<T[]> {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

/** Waits for the first step of this type. */
export async function first<T extends Step['type']>(steps: AsyncIterable<Step>, type: T) {
  for await (const step of steps) {
    if (step.type === type) return step as Extract<Step, { type: T }>;
  }
  throw new Error(`there was no ${type} step`);
}

/** The status and output of each call in the turn. */
export async function results(turn: Turn): Promise<unknown[][]> {
  const steps = await collect(turn);
  return steps.flatMap((step) => (step.type === 'tool_result' ? [[step.status, step.output]] : []));
}

export function texts(chat: Chat): string[] {
  return chat.transcript().map((entry) => entry.text);
}

/** A promise, and the function that resolves it. */
export function deferred<T = void>(): [Promise<T>, (value: T) => void] {
  let resolve: (value: T) => void;
  const promise = new Promise<T>((settle) => {
    resolve = settle;
  });
  return [promise, (value) => resolve(value)];
}

/** Holds up whatever calls `pass` until the test calls `open`. */
export class Gate {
  readonly reached: Promise<void>;
  readonly open: () => void;
  readonly #opened: Promise<void>;
  readonly #reach: () => void;

  constructor() {
    [this.reached, this.#reach] = deferred();
    [this.#opened, this.open] = deferred();
  }

  async pass(): Promise<void> {
    this.#reach();
    await this.#opened;
  }
}

/** Matches a string that has these words. */
export const containing = base.expect.stringContaining;

/** Matches what turnkeep throws. */
export function failure(kind: string, words = '') {
  return base.expect.objectContaining({
    name: 'TurnkeepError',
    kind,
    message: containing(words),
  });
}
