// Frameworks keep a request's cookies in its async context, so no callback may run in another's.

import { AsyncLocalStorage } from 'node:async_hooks';
import { type ChatOptions, memoryStore, openDecisions, type Store } from 'turnkeep';
import { z } from 'zod';
import { apart, gemini } from './apart.js';
import { call, deferred, expect, test } from './fixtures.js';

const context = new AsyncLocalStorage<string>();
const as = <T>(user: string, work: () => T) => context.run(user, work);

/** Options whose callbacks record the user they ran as. `take` returns the record and clears it. */
function watched() {
  let seen: Record<string, unknown[]> = {};
  const noting =
    <A extends unknown[], R>(name: string, work: (...args: A) => R) =>
    (...args: A): R => {
      seen[name] = [...new Set(seen[name]).add(context.getStore())];
      return work(...args);
    };
  const inner = memoryStore();
  const store: Store = {
    ...inner,
    load: noting('load', inner.load),
    append: noting('write', inner.append),
    replace: noting('write', inner.replace),
    lease: noting('lease', async (id) => {
      const lease = await inner.lease(id);
      return { release: noting('release', lease.release) };
    }),
  };
  const yes = () => true;
  const options = {
    store,
    apiKey: undefined,
    credentials: noting('credentials', () => ({ apiKey: 'test-key' })),
    fetch: noting('fetch', (url: string, init: RequestInit) => fetch(url, init)),
    system: noting('system', () => 'Be brief.'),
    router: noting('router', () => undefined),
    onPermission: noting('onPermission', yes),
    decisions: { polite: { type: 'boolean', instructions: 'Is the user polite?' } },
    judge: noting('judge', () => ({ polite: { probability: 1 } })),
    hooks: {
      beforeTurn: noting('beforeTurn', yes),
      beforeTool: noting('beforeTool', yes),
      afterTool: noting('afterTool', yes),
      afterTurn: noting('afterTurn', yes),
    },
    tools: {
      book: {
        description: 'Books',
        rule: 'ask',
        parameters: z.object({}).refine(noting('schema', yes)),
        describe: noting('describe', () => 'Book a table'),
        run: noting('tool', yes),
      },
    },
  } satisfies ChatOptions<{ book: z.ZodObject }>;
  function take() {
    const taken = seen;
    seen = {};
    return taken;
  }
  return { options, take };
}

const all = (user: string, names: string[]) => Object.fromEntries(names.map((n) => [n, [user]]));
const REQUEST = ['credentials', 'fetch', 'write'];
const TRIGGER = [...REQUEST, 'system', 'router', 'beforeTurn', 'afterTurn'];
const TOOL = ['schema', 'describe', 'onPermission', 'beforeTool', 'tool', 'afterTool'];

test('the callbacks of a shared chat run as whoever made each request', async ({ mock, open }) => {
  const { options, take } = watched();
  const chat = await as('opener', () => open(options));
  expect(take()).toEqual(all('opener', ['lease', 'load']));
  for (const user of ['Ada', 'Bob', 'Cy']) {
    await mock.reply(call('book'), { text: 'Booked' });
    await as(user, () => chat.send('Book')).result;
    expect(take()).toMatchObject(all(user, [...TRIGGER, ...TOOL]));
  }

  await mock.reply({ text: 'Summary' });
  expect(await as('compactor', () => chat.compact())).toBe(true);
  expect(take()).toEqual(all('compactor', REQUEST));
  const fork = await as('forker', () => chat.fork());
  expect(take()).toEqual(all('forker', ['lease', 'load', 'write']));
  await as('closer', () => fork.close());
  expect(take()).toEqual(all('closer', ['release']));
});

test('an answer and a resume run as their own callers', async ({ mock, open }) => {
  await mock.reply(call('book'), { apiError: { status: 401, message: 'No' } }, { text: 'Booked' });
  const { options, take } = watched();
  const chat = await open({ ...options, onPermission: 'later' });
  await as('sender', () => chat.send('Book')).result;
  take();
  const turn = [...REQUEST, 'system', 'router', 'afterTurn'];
  await as('answerer', () => chat.answer(chat.pending()[0]?.id as string, true)).result;
  expect(take()).toMatchObject(all('answerer', [...turn, 'schema', 'beforeTool', 'tool']));
  await as('resumer', () => chat.resume())?.result;
  expect(take()).toMatchObject(all('resumer', turn));
});

for (const way of ['queue', 'interrupt', 'trigger'] as const) {
  test(`a turn that had to wait runs as its own sender: ${way}`, async ({ mock, open }) => {
    await mock.reply({ text: 'One', holdHeaders: 'first' }, call('book'), { text: 'Two' });
    const { options, take } = watched();
    const [[ended, end], { afterTurn }] = [deferred(), options.hooks];
    let turns = 0;
    // `afterTurn` is a turn's last callback, so Ada's records are dropped there.
    options.hooks.afterTurn = () => {
      afterTurn();
      if (++turns === 1) take();
      else end();
      return true;
    };
    const chat = await open(options);
    as('Ada', () => chat.send('Hi'));
    await mock.waitFor('requests', 1);
    await as('Bob', async () => {
      if (way === 'trigger') await chat.sendTrigger('Ring');
      else chat.send('Book', { ifBusy: way });
    });
    await mock.release('first');
    await ended;
    expect(take()).toMatchObject(all('Bob', [...TRIGGER, ...TOOL]));
  });
}

test('a write that had to wait for another runs as whoever made its change', async ({ open }) => {
  const [inner, [began, begin], [finished, finish]] = [memoryStore(), deferred(), deferred()];
  const writers: unknown[] = [];
  const held =
    <A extends unknown[]>(write: (...args: A) => Promise<string>) =>
    async (...args: A) => {
      writers.push(context.getStore());
      begin();
      await finished;
      return write(...args);
    };
  const chat = await open({
    store: { ...inner, append: held(inner.append), replace: held(inner.replace) },
  });
  as('Ada', () => chat.state().set('a', 1));
  await began;
  as('Bob', () => chat.state().set('b', 1));
  finish();
  await chat.close();
  expect(writers).toEqual(['Ada', 'Bob']);
});

test("a view's subscribers run as whoever subscribed", async ({ mock, open }) => {
  await mock.reply({ text: 'Hello' });
  const chat = await open();
  const seen = ['Ada', 'Bob'].map((user) => {
    const users = new Set();
    as(user, () => chat.view().subscribe(() => users.add(context.getStore())));
    return users;
  });
  await as('sender', () => chat.send('Hi')).result;
  expect(seen).toEqual([new Set(['Ada']), new Set(['Bob'])]);
});

test('the judge of `openDecisions` runs as whoever asked', async () => {
  const judge = () => ({ is: { choice: String(context.getStore()), confidence: 1 } });
  const criteria = { Ada: 'It is Ada', Bob: 'It is Bob' };
  const bank = await openDecisions({
    judge,
    decisions: { is: { type: 'choice', instructions: 'Who asks?', criteria } },
  });
  const ask = (user: string) =>
    as(user, () => bank.ask(['is'], [{ speaker: 'caller', text: '?' }]));
  const rounds = await Promise.all(['Ada', 'Bob'].map(ask));
  expect(rounds.map(({ answers }) => answers[0]?.value)).toEqual(['Ada', 'Bob']);
});

for (const entry of ['turnkeep', 'turnkeep/edge']) {
  test(`users who arrive while ${entry} loads its wasm each keep their context`, async () => {
    const users = await apart({ entry }, async ({ entry }) => {
      const context = new (await import('node:async_hooks')).AsyncLocalStorage<number>();
      const { openChat, setWasm }: typeof import('turnkeep/edge') = await import(entry);
      const file = new URL(import.meta.resolve('turnkeep/turnkeep.wasm'));
      setWasm?.(new WebAssembly.Module((await import('node:fs')).readFileSync(file)));
      const visit = async () => {
        const tools = { who: { description: 'Says who', run: () => context.getStore() } };
        const chat = await openChat({ apiKey: 'test-key', fetch: gemini, tools });
        await chat.send('call who').result;
        return chat.transcript()[1]?.toolCalls[0]?.output;
      };
      return Promise.all([1, 2, 3, 4].map((user) => context.run(user, visit)));
    });
    expect(users).toEqual([1, 2, 3, 4]);
  });
}
