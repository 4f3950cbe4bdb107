// Servers as processes, and a load balancer for them.

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createInterface } from 'node:readline';
import { test as base } from '@playwright/test';
import { root } from '../support/mock.js';

/** A process that has printed its address. */
export class Instance {
  /** What it has printed. */
  readonly lines: string[] = [];
  readonly url: Promise<URL>;
  readonly #child: ChildProcess;
  readonly #closed: Promise<unknown>;

  /** Its environment is built anew, so that no key or database of the developer's reaches it. */
  constructor([program = '', ...args]: string[], settings: object, cwd = root) {
    const env = { PATH: process.env.PATH, HOME: process.env.HOME, PORT: '0', ...settings };
    const child = spawn(program, args, { cwd, env, stdio: ['ignore', 'pipe', 'inherit'] });
    [this.#child, this.#closed] = [child, once(child, 'close')];
    this.url = new Promise((resolve, reject) => {
      createInterface(child.stdout).on('line', (line) => {
        this.lines.push(line);
        for (const url of /http:\S+/.exec(line) ?? []) resolve(new URL(url));
      });
      this.#closed.then(() => reject(new Error(`${program} ended before it listened`)), reject);
    });
  }

  async end(signal: NodeJS.Signals): Promise<void> {
    this.#child.kill(signal);
    await this.#closed;
  }
}

/** Gives each request to the next of its `targets`. */
interface RoundRobin {
  url: string;
  targets: Instance[];
}

export const test = base.extend<{
  start: (...how: ConstructorParameters<typeof Instance>) => Promise<Instance>;
  balancer: RoundRobin;
}>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads the dependencies from it
  async start({}, use) {
    const all: Instance[] = [];
    await use((...how) => {
      const instance = new Instance(...how);
      all.push(instance);
      return instance.url.then(() => instance);
    });
    await Promise.all(all.map((instance) => instance.end('SIGKILL')));
  },
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads the dependencies from it
  async balancer({}, use) {
    const balancer: RoundRobin = { url: '', targets: [] };
    let count = 0;
    const server = createServer(async (asked, answer) => {
      const target = await balancer.targets[count++ % balancer.targets.length]?.url;
      const { method, headers, url: path } = asked;
      const onward = request(target ?? '', { method, headers, path, agent: false }, (given) => {
        given.on('error', () => answer.destroy());
        given.pipe(answer.writeHead(given.statusCode ?? 502, given.headers));
      });
      answer.on('close', () => onward.destroy());
      asked.pipe(onward.on('error', () => answer.destroy()));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    balancer.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    await use(balancer);
    server.close().closeAllConnections();
  },
});
