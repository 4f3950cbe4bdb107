import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { test as base, expect } from '@playwright/test';

/** The root folder of the repository. */
export const root = resolve(import.meta.dirname, '../..');

/** The path of a program that cargo has built. */
export function binary(name: string): string {
  return join(resolve(root, process.env.CARGO_TARGET_DIR ?? 'target'), 'debug', name);
}

interface Received {
  model: string;
  path: string;
  headers: Record<string, string>;
  body: string;
  json: {
    contents: { role: string; parts: Record<string, unknown>[] }[];
    [field: string]: unknown;
  };
}

interface ReceivedDecision extends Omit<Received, 'json'> {
  json: { model: string; input: string; questions: Record<string, { instructions: string }> };
}

interface Report {
  requests: Received[];
  decisions: ReceivedDecision[];
  violations: unknown[];
  unusedReplies: number;
}

/** Scripts one mock server. `tests/mock/README.md` has the replies and settings. */
export class Mock {
  constructor(readonly url: string) {}

  async reply(...replies: object[]): Promise<void> {
    await this.#call('replies', replies);
  }

  async decide(...replies: object[]): Promise<void> {
    await this.#call('decisions', replies);
  }

  async configure(settings: object): Promise<void> {
    await this.#call('settings', settings);
  }

  async release(gate: string): Promise<void> {
    await this.#call(`release/${gate}`, {});
  }

  async waitFor(what: 'requests' | 'decisions' | 'disconnects', count: number): Promise<void> {
    await this.#call(`wait/${what}/${count}`);
  }

  async report(): Promise<Report> {
    return (await this.#call('requests')).json();
  }

  async lastRequest(): Promise<Received> {
    const request = (await this.report()).requests.at(-1);
    if (!request) throw new Error('the mock has had no request');
    return request;
  }

  async #call(route: string, body?: object): Promise<Response> {
    const init = body && { method: 'POST', body: JSON.stringify(body) };
    const response = await fetch(`${this.url}/mock/${route}`, init);
    if (!response.ok) throw new Error(`the mock refused ${route}: ${await response.text()}`);
    return response;
  }
}

/** Gives every test its own mock, and fails it if a request broke one of the API's rules. */
export const test = base.extend<{ mock: Mock }>({
  mock: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads the dependencies from it
    async ({}, use) => {
      const server = spawn(binary('mock-gemini'), { stdio: ['pipe', 'pipe', 'inherit'] });
      await once(server, 'spawn');
      const [url] = await once(createInterface(server.stdout), 'line');
      const mock = new Mock(url);
      await use(mock);
      const { violations, unusedReplies } = await mock.report();
      server.stdin.end();
      expect({ violations, unusedReplies }).toEqual({ violations: [], unusedReplies: 0 });
    },
    { auto: true },
  ],
});

/** Replies of the judge that answer every boolean question with confidence. */
export const YES = { noul: 0.99 };
export const NO = { noul: 0.01 };

/** A reply that calls one tool. */
export function call(name: string, args: object = {}): object {
  return { call: { name, args } };
}

/** A reply that starts with `text` and never goes on. */
export function hangAfter(text: string): object {
  return { stream: [{ text }, 'hang'] };
}
