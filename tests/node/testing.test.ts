// `turnkeep/testing`, as an application's own tests would use it.

import { confirmed, memoryStore, openChat, type Store, TurnkeepError } from 'turnkeep';
import { checkStore, scriptedJudge, scriptedModel } from 'turnkeep/testing';
import { collect, deferred, expect, failure, first, results, test } from './fixtures.js';

const book = { description: 'Books', run: () => 'Booked' };
const BOOK = { calls: [{ name: 'book' }] };

test('a scripted model gives its replies in order, and keeps what it was sent', async () => {
  const model = scriptedModel([{ text: 'One moment.', ...BOOK }, { text: ['It is ', 'done.'] }]);
  const chat = await openChat({ ...model, system: 'Be brief.', tools: { book } });
  const pieces = await collect(chat.send('Book').text);
  expect(pieces.join('')).toBe('One moment.\n\nIt is done.');
  expect(model.requests[1]).toEqual({
    system: 'Be brief.',
    messages: [
      { role: 'user', text: 'Book' },
      { role: 'assistant', text: 'One moment.' },
      { role: 'tool', name: 'book', text: '{"output":"Booked"}' },
    ],
  });
});

test('a script function may stream its reply, which a cancel stops', async () => {
  const [[cancelled, cancel], [stopped, stop]] = [deferred(), deferred()];
  async function* endless(said = '') {
    try {
      yield said;
      await cancelled;
      for (;;) yield 'more';
    } finally {
      stop();
    }
  }
  const model = scriptedModel(({ messages }) => ({ text: endless(messages[0]?.text) }));
  const turn = (await openChat({ ...model })).send('Echo');
  await first(turn, 'text');
  turn.cancel();
  expect(await turn.result).toMatchObject({ status: 'cancelled', text: 'Echo' });
  cancel();
  await stopped;
});

test('a `Response` in a script simulates an outage', async () => {
  const model = scriptedModel([new Response('', { status: 503 }), 'Back']);
  const turn = (await openChat({ ...model, retry: { initialDelayMs: 1 } })).send('Hi');
  expect((await first(turn, 'retry')).reason).toContain('503');
  expect((await turn.result).text).toBe('Back');
});

for (const [words, script] of [
  ['the script has no reply 1', []],
  ['`reply` has no `call`', [{ call: 'book' }]],
  ['`reply` must be of type object, not undefined', () => {}],
  ['it broke', () => Promise.reject(new Error('it broke'))],
] as const) {
  test(`a script fails its turn at once with: ${words}`, async () => {
    const model = scriptedModel(script as never);
    const { error } = await (await openChat({ ...model })).send('Hi').result;
    expect(error).toEqual({ kind: 'bad_reply', message: expect.stringContaining(words) });
    expect(model.requests).toHaveLength(1);
  });
}

test('a script is a list or a function', () => {
  expect(() => scriptedModel('Hello' as never)).toThrow(failure('config', '`script`'));
  expect(() => scriptedJudge(true as never)).toThrow(failure('config', '`script`'));
});

test('a scripted judge rules in order, and consents to nothing once it runs out', async () => {
  const judge = scriptedJudge([false, 0.6, true]);
  const model = scriptedModel(({ messages }) => (messages.at(-1)?.role === 'user' ? BOOK : 'OK'));
  const chat = await openChat({ ...model, judge, tools: { book: { ...book, when: confirmed() } } });
  const statuses = [];
  for (const text of ['No', 'Hm', 'Yes', 'Again']) {
    statuses.push((await results(chat.send(text)))[0]?.[0]);
  }
  expect(statuses).toEqual(['refused', 'refused', 'ok', 'refused']);
  expect(Object.keys(judge.requests[0]?.questions ?? {})).toEqual(['confirmed:book']);
});

test('a scripted judge may go by what the user said', async () => {
  const judge = scriptedJudge(({ said }) => said === 'Yes');
  const model = scriptedModel([BOOK, 'Shall I?', BOOK, 'Done']);
  const chat = await openChat({ ...model, judge, tools: { book: { ...book, when: confirmed() } } });
  expect((await results(chat.send('Hi')))[0]?.[0]).toBe('refused');
  expect(await results(chat.send('Yes'))).toEqual([['ok', 'Booked']]);
});

test('a scripted model that is asked to judge reports it, and uses up no reply', async () => {
  const model = scriptedModel([BOOK, 'Sorry']);
  const chat = await openChat({ ...model, tools: { book: { ...book, when: confirmed() } } });
  const turn = chat.send('Yes');
  expect((await first(turn, 'decisions')).error?.message).toContain('scriptedJudge');
  expect((await turn.result).text).toBe('Sorry');
});

test('checkStore leaves a store as it found it', async () => {
  const store = memoryStore();
  await store.replace('a', undefined, Uint8Array.of(1));
  expect(await checkStore(store)).toEqual([]);
  expect(await store.list()).toEqual(['a']);
});

const latest = async (store: Store, id: string) => (await store.load(id))?.revision as string;
const asText = (bytes: Uint8Array) => Buffer.from(Buffer.from(bytes).toString());

/** A mistake that a store might have, and the start of the promise that it breaks. */
const mistakes: [string, string, (sound: Store) => Partial<Store>][] = [
  [
    'ignores the revision',
    'a stale write conflicts',
    (s) => ({ append: async (id, _, bytes) => s.append(id, await latest(s, id), bytes) }),
  ],
  [
    'checks the revision, and writes in a second step',
    'one of two racing writes wins',
    (s) => ({
      async append(id, expected, bytes) {
        if ((await latest(s, id)) !== expected) throw new TurnkeepError('conflict', 'stale');
        await new Promise(setImmediate);
        return s.append(id, await latest(s, id), bytes).catch(() => expected);
      },
    }),
  ],
  [
    'throws errors with no kind',
    'a stale write conflicts',
    (s) => ({ replace: (...args) => s.replace(...args).catch(() => Promise.reject(new Error())) }),
  ],
  ['overwrites on an append', 'appends join in order', (s) => ({ append: s.replace })],
  [
    'keeps bytes as text',
    'any bytes come back',
    (s) => ({ append: (id, expected, bytes) => s.append(id, expected, asText(bytes)) }),
  ],
  [
    "writes a view's whole buffer",
    'any bytes come back',
    (s) => ({ append: (id, expected, { buffer }) => s.append(id, expected, Buffer.from(buffer)) }),
  ],
  [
    'takes the length for the revision',
    'no revision is given twice',
    (s) => ({
      async replace(id, _, bytes) {
        await s.replace(id, await latest(s, id), bytes);
        return `${bytes.length}`;
      },
      append: async (id, _, bytes) => s.append(id, await latest(s, id), bytes),
    }),
  ],
  [
    'grants every lease',
    'a lease is exclusive',
    () => ({ lease: async () => ({ release: async () => {} }) }),
  ],
  ['has one lease for all', 'a lease is for one id', (s) => ({ lease: () => s.lease('all') })],
  [
    'never releases',
    'a released lease can be taken again',
    (s) => ({ lease: (id) => s.lease(id).then(() => ({ release: async () => {} })) }),
  ],
  [
    'ignores the case of ids',
    'ids are kept apart',
    (s) => ({ load: (id) => s.load(id.toLowerCase()) }),
  ],
  ['deletes nothing', 'a delete removes one id', () => ({ delete: async () => {} })],
  [
    'throws for an unknown id',
    'an unknown id loads nothing (it threw: ENOENT)',
    (s) => ({ load: async (id) => (await s.load(id)) ?? Promise.reject(new Error('ENOENT')) }),
  ],
];
test('checkStore fails broken stores', async () => {
  for (const [mistake, promise, spoil] of mistakes) {
    const sound = memoryStore();
    const broken = await checkStore({ ...sound, ...spoil(sound) });
    expect.soft(broken.join('\n'), `a store that ${mistake}`).toContain(promise);
  }
});
