import { memoryStore, readTranscript, type Store, TurnkeepError } from 'turnkeep';
import { checkStore } from 'turnkeep/testing';
import { apart, gemini } from './apart.js';
import { call, expect, failure, test, texts } from './fixtures.js';

test('memoryStore keeps the promises of a store', async () => {
  expect(await checkStore(memoryStore())).toEqual([]);
});

test('a conversation in use can be read, and opened once it is closed', async ({ mock, open }) => {
  await mock.reply({ text: 'Hello' });
  const options = { id: 'trip', store: memoryStore() };
  const chat = await open(options);
  await chat.send('Hi').result;
  await expect(open(options)).rejects.toEqual(failure('in_use'));
  const stored = await options.store.load('trip');
  expect(stored && (await readTranscript(stored.bytes))).toEqual(chat.transcript());
  await chat.close();
  expect(texts(await open(options))).toEqual(['Hi', 'Hello']);
});

test('a second close waits for the lease to be given up', async ({ open }) => {
  const inner = memoryStore();
  const store: Store = {
    ...inner,
    async lease(id) {
      const lease = await inner.lease(id);
      return { release: () => new Promise(setImmediate).then(() => lease.release()) };
    },
  };
  const chat = await open({ id: 'trip', store });
  void chat.close();
  await chat.close();
  expect(texts(await open({ id: 'trip', store }))).toEqual([]);
});

test('a tool does not run if the store could not write its start', async ({ mock, open }) => {
  await mock.reply(call('book'), { text: 'Back' });
  const inner = memoryStore();
  const store: Store = {
    ...inner,
    append(id, expected, bytes) {
      if (Buffer.from(bytes).includes('tool_start')) throw new Error('disk full');
      return inner.append(id, expected, bytes);
    },
  };
  let runs = 0;
  const chat = await open({ store, tools: { book: { description: 'Books', run: () => runs++ } } });
  const { error } = await chat.send('Book').result;
  expect(error).toEqual({ kind: 'store', message: expect.stringContaining('disk full') });
  expect(runs).toBe(0);
  expect((await chat.send('Again').result).status).toBe('done');
});

test('a store call that hangs times out, and a lease that comes late is released', async () => {
  const outcome = await apart(null, async () => {
    const { memoryStore, openChat } = await import('turnkeep');
    // A minute passes in 0.6 s.
    const real = setTimeout;
    Object.assign(globalThis, { setTimeout: (run: () => void, ms: number) => real(run, ms / 100) });
    const inner = memoryStore();
    const open = (store: Store) => openChat({ apiKey: 'key', fetch: gemini, id: 'trip', store });

    const lease = await inner.lease('trip');
    let grant = () => {};
    const late = new Promise<void>((resolve) => (grant = resolve)).then(() => lease);
    const refusal = await open({ ...inner, lease: () => late }).catch((error) => error.kind);
    grant();
    await new Promise(setImmediate);

    let appends = 0;
    const append: Store['append'] = (...args) =>
      appends++ === 0 ? new Promise(() => {}) : inner.append(...args);
    const chat = await open({ ...inner, append });
    const ends = [await chat.send('One').result, await chat.send('Two').result];
    await chat.close();
    return [refusal, ...ends.map((end) => end.status), (await open(inner)).transcript().length];
  });
  expect(outcome).toEqual(['store', 'failed', 'done', 4]);
});

const faults: [string, object, string][] = [
  ['gives no lease', { lease: async () => {} }, 'store'],
  ['loads text', { load: async () => ({ bytes: 'text', revision: '1' }) }, 'store'],
  ['gives a number as revision', { replace: async () => 1 }, 'store'],
  ['throws a foreign kind', { load: () => Promise.reject({ kind: 'sql' }) }, 'store'],
  [
    'throws our kind',
    { replace: () => Promise.reject(new TurnkeepError('conflict', 'no')) },
    'conflict',
  ],
];
for (const [behaviour, fault, kind] of faults) {
  test(`a store that ${behaviour} gives a ${kind} error, and keeps no lease`, async ({ open }) => {
    const [store, history] = [memoryStore(), new Uint8Array()];
    const faulty = { ...store, ...fault };
    await expect(open({ id: 'a', history, store: faulty })).rejects.toEqual(failure(kind));
    await open({ id: 'a', store });
  });
}

test('a chat opens with the `load` of a store that wraps another', async ({ mock, open }) => {
  await mock.reply({ text: 'Hello' });
  const inner = memoryStore();
  const flip = (bytes: Uint8Array) => bytes.map((byte) => ~byte);
  const store: Store = {
    ...inner,
    load: (id) => inner.load(id).then((it) => it && { ...it, bytes: flip(it.bytes) }),
    append: (id, expected, bytes) => inner.append(id, expected, flip(bytes)),
    replace: (id, expected, bytes) => inner.replace(id, expected, flip(bytes)),
  };
  const chat = await open({ id: 'trip', store });
  await chat.send('Hi').result;
  await chat.close();
  expect(texts(await open({ id: 'trip', store }))).toEqual(['Hi', 'Hello']);
});
