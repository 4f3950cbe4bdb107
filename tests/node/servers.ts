// A shop's assistant on any number of instances, for the tests of `turnkeep/server`.

import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { PGlite } from '@electric-sql/pglite';
import pg from 'pg';
import { type ChatOptions, confirmed, type Step, type Store } from 'turnkeep';
import { fileStore } from 'turnkeep/node';
import { type Postgres, postgresStore } from 'turnkeep/postgres';
import { type Address, type Chats, type ChatsOptions, openChats } from 'turnkeep/server';
import { type ModelRequest, scriptedJudge, scriptedModel } from 'turnkeep/testing';
import { test as base } from '../support/postgres.js';
import { collect, Gate } from './fixtures.js';

export const user = 'u1';

/** An instance's connection to the database, which a test can watch, delay and cut. */
export class Line implements Postgres {
  /** The size of each statement's result. */
  readonly bytesRead: number[] = [];
  /** Awaited before each statement. */
  before: ((text: string, values: unknown[]) => unknown) | undefined;
  /** Awaited after each statement is committed. */
  after: Line['before'];
  isCut = false;

  /** A `Line` is not a `Pool`, so its instance gets no notifications. */
  constructor(readonly to: Postgres) {}

  async query(text: string, values: unknown[] = []) {
    await this.before?.(text, values);
    if (this.isCut) throw new Error('the line is cut');
    const { rows } = await this.to.query(text, values);
    const cells = rows.flatMap((row) => Object.values(row as object));
    this.bytesRead.push(cells.reduce((sum: number, cell) => sum + (cell?.length ?? 8), 0));
    await this.after?.(text, values);
    return { rows };
  }
}

/** Whether a statement stores an entry of this kind in a history. */
export function stores(kind: string, values: unknown[]): boolean {
  return values.some((it) => it instanceof Uint8Array && Buffer.from(it).includes(`"${kind}"`));
}

/**
 * The model calls the tool that a message names, and echoes anything else. `gate('one')` holds up
 * the reply to the message "one" after its first word, and `gate('tool note')` holds up that tool.
 */
export class Shop {
  readonly runs: { name: string; user: string; key: string }[] = [];
  readonly opened: Address[] = [];
  readonly model = scriptedModel((request) => this.#reply(request));
  /** Called wherever the application's code runs. The model also awaits its result. */
  onCall: ((where: string) => unknown) | undefined;
  readonly #gates = new Map<string, Gate>();
  readonly #instances: Chats[] = [];

  gate(name: string): Gate {
    const gate = new Gate();
    this.#gates.set(name, gate);
    return gate;
  }

  open(store: Store, options: Partial<ChatsOptions> = {}): Chats {
    const chats = openChats({ store, options: (address) => this.options(address), ...options });
    this.#instances.push(chats);
    return chats;
  }

  options(address: Address): ChatOptions {
    this.opened.push(address);
    this.onCall?.('options');
    const tool = (name: string, rules: object) => ({
      description: name,
      parameters: { type: 'object' },
      run: async (_: unknown, { idempotencyKey }: { idempotencyKey: string }) => {
        this.onCall?.(name);
        this.runs.push({ name, user: address.user, key: idempotencyKey });
        await this.#gates.get(`tool ${name}`)?.pass();
        return 'done';
      },
      ...rules,
    });
    return {
      ...this.model,
      judge: scriptedJudge(({ said }) => said.startsWith('yes')),
      tools: {
        refund: tool('refund', { when: confirmed({ ask: true }) }),
        escalate: tool('escalate', { approver: 'staff' }),
        note: tool('note', {}),
      },
    };
  }

  async close(): Promise<void> {
    for (const gate of this.#gates.values()) gate.open();
    await Promise.all(this.#instances.splice(0).map((chats) => chats.close({ drainMs: 0 })));
  }

  async #reply({ messages }: ModelRequest) {
    await this.onCall?.('model');
    const { role, text } = messages.at(-1) ?? { role: 'user', text: '' };
    if (['refund', 'escalate', 'note'].includes(text)) return { calls: [{ name: text }] };
    const [said, gate] = [role === 'tool' ? 'the result' : text, this.#gates.get(text)];
    async function* pieces() {
      yield 'Heard ';
      await gate?.pass();
      yield said;
    }
    return { text: pieces() };
  }
}

export const BACKENDS = ['pg', 'PGlite', 'files'] as const;

interface Fixtures {
  shop: Shop;
  /** Makes a pool on the test's database. */
  pool: (options?: pg.PoolConfig) => pg.Pool;
  /** Starts an instance whose line the test controls. */
  lined: (leaseMs?: number) => [Chats, Line];
  backend: (typeof BACKENDS)[number];
  /** Makes a store on the data of `backend`, as a new process would. */
  store: () => Store;
  /** Two instances on `pg`. On the backends for one process, the same one twice. */
  pair: [Chats, Chats];
}

export const test = base.extend<Fixtures, { pglite: () => PGlite }>({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads the dependencies from it
  async shop({}, use) {
    const shop = new Shop();
    await use(shop);
    await shop.close();
  },
  async pool({ database, shop }, use) {
    const pools: pg.Pool[] = [];
    await use((options) => {
      const pool = new pg.Pool({ connectionString: database, max: 3, ...options });
      pools.push(pool.on('error', () => {}));
      return pool;
    });
    await shop.close();
    await Promise.all(pools.map((pool) => pool.end()));
  },
  async lined({ pool, shop }, use) {
    await use((leaseMs = 15_000) => {
      const line = new Line(pool());
      return [shop.open(postgresStore(line, { leaseMs })), line];
    });
  },
  pglite: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads the dependencies from it
    async ({}, use) => {
      let pglite: PGlite | undefined;
      await use(() => (pglite ??= new PGlite()));
      await pglite?.close();
    },
    { scope: 'worker' },
  ],
  backend: ['pg', { option: true }],
  async store({ backend, pool, pglite, shop }, use) {
    const folder = await mkdtemp(join(tmpdir(), 'turnkeep-'));
    if (backend === 'PGlite') await pglite().exec('drop schema if exists turnkeep cascade');
    await use(() =>
      backend === 'files' ? fileStore(folder) : postgresStore(backend === 'pg' ? pool() : pglite()),
    );
    await shop.close();
    await rm(folder, { recursive: true });
  },
  async pair({ backend, store, shop }, use) {
    const first = shop.open(store());
    await use([first, backend === 'pg' ? shop.open(store()) : first]);
  },
});

/** The text that a reader is left with, after any that was withdrawn. */
export async function shown(turn: AsyncIterable<Step>): Promise<string> {
  return (await collect(turn)).reduce((text, step) => {
    if (step.type === 'retry' && step.withdrawn) return '';
    return step.type === 'text' ? text + step.text : text;
  }, '');
}

/** The texts in a conversation's transcript. */
export async function said(chats: Chats, id = 'c'): Promise<string[]> {
  return (await chats.transcript(id, { user })).map(({ text }) => text).filter(Boolean);
}

/** Has the model call `tool`, and gives the id of the question. */
export async function ask(chats: Chats, tool: string, id = 'c', owner = user): Promise<string> {
  await (await chats.send(id, tool, { user: owner })).result;
  const question = (await chats.pending({ id, user: owner })).findLast(({ name }) => name === tool);
  if (!question) throw new Error(`there is no question about ${tool}`);
  return question.id;
}
