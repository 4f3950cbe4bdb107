// Node and the real `turnkeep` program answer each other's questions through a shared store.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { text } from 'node:stream/consumers';
import { expect, mergeTests } from '@playwright/test';
import pg from 'pg';
import { type ChatOptions, confirmed, openChat, type Store } from 'turnkeep';
import { fileStore } from 'turnkeep/node';
import { postgresStore } from 'turnkeep/postgres';
import { type Chats, openChats } from 'turnkeep/server';
import { binary, call, NO, test as withMock } from '../support/mock.js';
import { sql, test as withPostgres } from '../support/postgres.js';
import { deferred, mockEnv } from './fixtures.js';

const AGENT = `
[tools.refund]
description = "Refund"
parameters = { type = "object", properties = { cents = { type = "integer" } } }
command = ["sh", "-c", 'echo "$TURNKEEP_USER $(cat)" >>ran']
when = { confirmed = { ask = true } }
describe = "Refund {cents} cents"

[tools.escalate]
description = "Escalate"
command = ["sh", "-c", 'echo "$TURNKEEP_USER $(cat)" >>ran']
approver = "staff"
`;

const user = 'u1@example.com';
const SESSION = 'u1%40example.com/c%2F1';
const id = 'c/1';

interface Hosts {
  /** What `openChat` needs, on the same store as the program. */
  options: ChatOptions & { store: Store };
  chats: Chats;
  /** The calls that ran in Node. */
  ranInNode: unknown[];
  ranInProgram(): Promise<string>;
  start(...args: string[]): { end(input: string): Promise<Outcome>; opened: Promise<unknown> };
  program(...args: string[]): Promise<Outcome>;
}

interface Outcome {
  status: number;
  stdout: string;
  stderr: string;
}

const test = mergeTests(withMock, withPostgres).extend<{ isShared: boolean; hosts: Hosts }>({
  isShared: [true, { option: true }],
  async hosts({ isShared, mock, database }, use, info) {
    const [cwd, folder] = [info.outputPath(), info.outputPath('chats')];
    await mkdir(folder);
    await writeFile(info.outputPath('agent.toml'), AGENT);
    const pool = new pg.Pool({ connectionString: database });
    const store = isShared ? postgresStore(pool) : fileStore(folder);
    const ranInNode: unknown[] = [];
    const tool = { parameters: { type: 'object' }, run: (args: unknown) => ranInNode.push(args) };
    const own = {
      apiKey: 'test-key',
      baseUrl: mock.url,
      onPermission: 'later',
      tools: {
        refund: { ...tool, description: 'Refund', when: confirmed({ ask: true }) },
        escalate: { ...tool, description: 'Escalate', approver: 'staff', describe: () => 'Call' },
      },
    } as const;
    const env = {
      PATH: process.env.PATH,
      TURNKEEP_HOME: info.outputPath('home'),
      TURNKEEP_STORE: isShared ? database : folder,
      ...mockEnv(mock),
    };
    const start = (...args: string[]) => {
      const child = spawn(binary('turnkeep'), args, { cwd, env });
      const opened = once(child.stderr, 'data');
      const outcome = Promise.all([once(child, 'exit'), text(child.stdout), text(child.stderr)]);
      const end = async (input: string) => {
        child.stdin.end(input || undefined);
        const [[status], stdout, stderr] = await outcome;
        return { status, stdout, stderr };
      };
      return { opened, end };
    };
    const chats = openChats({ store, options: () => own });
    await use({
      options: { ...own, store },
      chats,
      ranInNode,
      ranInProgram: () => readFile(info.outputPath('ran'), 'utf8').catch(() => ''),
      start,
      program: (...args) => start(...args).end(''),
    });
    await chats.close({ drainMs: 0 });
    await pool.end();
  },
});

const CONFIG = ['--config', 'agent.toml'];

for (const [name, isShared] of [
  ['on files', false],
  ['on Postgres', true],
] as const) {
  test.describe(name, () => {
    test.use({ isShared });

    test('the terminal answers what a chat in Node asked', async ({ hosts, mock }) => {
      await mock.reply(call('refund', { cents: 1200 }), { text: 'Refunded' });
      await mock.decide(NO);
      const chat = await openChat({ ...hosts.options, id: 'trip' });
      expect((await chat.send('Refund the kettle').result).status).toBe('waiting');
      const [question] = chat.pending();
      await chat.close();

      const listed = await hosts.program('sessions', 'pending', '--json');
      expect(JSON.parse(listed.stdout)).toEqual({ session: 'trip', ...question });
      const yes = ['sessions', 'answer', 'trip', `${question?.id}`, 'yes', ...CONFIG];
      expect(await hosts.program(...yes)).toEqual({ status: 0, stdout: 'Refunded\n', stderr: '' });

      const again = await openChat({ ...hosts.options, id: 'trip' });
      expect((await again.answer(`${question?.id}`, true).result).text).toBe('Refunded');
      await again.close();
      expect([await hosts.ranInProgram(), hosts.ranInNode]).toEqual([' {"cents":1200}\n', []]);
    });

    test("staff in the terminal answer for a server's user", async ({ hosts, mock }) => {
      const { chats, program } = hosts;
      await mock.reply(call('escalate'), { text: 'It waits' }, { text: 'Escalated' });
      await (await chats.send(id, 'Get me a person', { user })).result;

      const listed = await program('sessions', 'pending', '--approver', 'staff', '--json');
      expect(listed.stderr).toBe('');
      const question = JSON.parse(listed.stdout);
      expect(question).toMatchObject({ session: SESSION, title: 'Call', approver: 'staff' });
      const yes = [SESSION, question.id, 'yes', '--as', 'staff', '--by', 's1', ...CONFIG];
      expect(await program('sessions', 'answer', ...yes)).toMatchObject({ status: 0 });

      expect(await hosts.ranInProgram()).toBe(`${user} {}\n`);
      expect(await chats.pending()).toEqual([]);
      const transcript = await chats.transcript(id, { user });
      expect(transcript[1]?.toolCalls).toMatchObject([
        { status: 'ok', ruling: { answeredBy: 's1' } },
      ]);
      expect(transcript.at(-1)?.text).toBe('Escalated');
    });

    test('a server answers what the terminal asked', async ({ hosts, mock }) => {
      const { chats, program } = hosts;
      await mock.reply(call('refund', { cents: 1200 }), { text: 'Refunded' });
      await mock.decide(NO);
      const later = ['--session', SESSION, '--approve', 'later', ...CONFIG];
      expect(await program('run', ...later, 'Refund the kettle')).toMatchObject({ status: 5 });

      const [question] = await chats.pending({ id, user });
      expect(question).toMatchObject({ conversationId: id, user, title: 'Refund 1200 cents' });
      const turn = await chats.answer(id, `${question?.id}`, true, { user });
      expect((await turn.result).text).toBe('Refunded');
      expect(await chats.list({ user })).toMatchObject([{ id, title: 'Refund the kettle' }]);

      const no = await program('sessions', 'answer', SESSION, `${question?.id}`, 'no', ...CONFIG);
      expect(no).toMatchObject({ status: 1, stderr: expect.stringContaining(`yes by ${user}`) });
      expect([await hosts.ranInProgram(), hosts.ranInNode]).toEqual(['', [{ cents: 1200 }]]);
    });
  });
}

test('a correction that a server posts voids a yes in the terminal, and is then answered', async ({
  hosts,
  mock,
  database,
}) => {
  const { chats } = hosts;
  await mock.reply(call('refund', { cents: 1200 }), { text: 'Not refunded' }, { text: 'Kept' });
  await mock.decide(NO);
  await (await chats.send(id, 'Refund the kettle', { user })).result;
  const count = async (rows: string) =>
    (await sql(database, `select from turnkeep.${rows}`)).length;
  await expect.poll(() => count('conversations where holder is not null')).toBe(0);

  const terminal = hosts.start('chat', '--session', SESSION, ...CONFIG);
  await terminal.opened;
  const correction = chats.send(id, 'NO WAIT', { user });
  await expect.poll(() => count('posts')).toBe(1);
  const { stderr } = await terminal.end('/answer yes\n');

  expect(stderr).toContain('newer message');
  expect((await (await correction).result).text).toBe('Kept');
  expect([await hosts.ranInProgram(), hosts.ranInNode]).toEqual(['', []]);
});

test.describe('on files', () => {
  test.use({ isShared: false });

  test('a correction that a dead server had stored voids a yes too', async ({ hosts, mock }) => {
    const { chats, options, program } = hosts;
    await mock.reply(call('refund', { cents: 1200 }), { text: 'Not refunded' });
    await mock.decide(NO);
    await (await chats.send(id, 'Refund the kettle', { user })).result;
    const [question] = await chats.pending();
    await chats.close();

    // This server stores its request and then hangs. Like a dead one, it holds no lease.
    const store = { ...options.store, lease: async () => ({ release: async () => {} }) };
    const [asked, onAsked] = deferred();
    const dying = openChats({ store, options: () => new Promise<never>(() => onAsked()) });
    void dying.send(id, 'NO WAIT', { user }).catch(() => {});
    await asked;

    const { stderr } = await program(
      'sessions',
      'answer',
      SESSION,
      `${question?.id}`,
      'yes',
      ...CONFIG,
    );
    expect([stderr, await hosts.ranInProgram()]).toEqual([
      expect.stringContaining('newer message'),
      '',
    ]);
    await dying.close({ drainMs: 0 });
  });
});
