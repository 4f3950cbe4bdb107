import type { Verdict } from 'turnkeep';
import { call, containing, deferred, expect, results, test, texts } from './fixtures.js';

const tools = { book: { description: 'Books', rule: 'ask', run: () => 'booked' } } as const;

const answers: [string, () => unknown, unknown[]][] = [
  ['true', async () => true, ['ok', 'booked']],
  ['false', () => false, ['refused', containing('not approved')]],
  ['a reason', () => ({ refuse: 'too late' }), ['refused', containing('too late')]],
  ['nothing', () => {}, ['refused', containing('must return true')]],
  ['the word "allow"', () => 'allow', ['refused', containing('must return true')]],
  ['an error', () => Promise.reject(new Error('no dialog')), ['refused', containing('no dialog')]],
];
for (const [name, answer, result] of answers) {
  test(`a call is ${result[0]} when onPermission answers ${name}`, async ({ mock, open }) => {
    await mock.reply(call('book'), { text: 'Noted' });
    const chat = await open({ tools, onPermission: answer as () => Verdict });
    expect(await results(chat.send('Book'))).toEqual([result]);
  });
}

test('a new message withdraws the question, and a late yes runs nothing', async ({
  mock,
  open,
}) => {
  await mock.reply(call('book'), { text: 'Noted' }, { text: 'At eight, then' });
  const [asked, ask] = deferred<AbortSignal>();
  const chat = await open({
    tools,
    onPermission: (_, { signal }) =>
      new Promise((answer) => {
        signal.onabort = () => answer(true);
        ask(signal);
      }),
  });
  const turn = chat.send('Book');
  const signal = await asked;
  expect(signal.aborted).toBe(false);
  await chat.send('No, at eight', { ifBusy: 'queue' }).result;
  expect(signal.aborted).toBe(true);
  expect(await results(turn)).toEqual([['refused', containing('new message')]]);
});

test('hooks see each turn and call, and can refuse them', async ({ mock, open }) => {
  await mock.reply(call('book', { guests: 40 }), { text: 'Sorry' });
  const seen: string[] = [];
  const chat = await open({
    tools,
    rules: { book: 'allow' },
    hooks: {
      beforeTurn: ({ content }) => !JSON.stringify(content).includes('password'),
      beforeTool: ({ name, args }) => ({ refuse: `${name} ${JSON.stringify(args)}` }),
      afterTool: ({ output }) => seen.push(String(output)),
      afterTurn: ({ status }) => seen.push(status),
    },
  });
  await chat.send('My password is 1234').result;
  await chat.send('Book').result;
  expect(seen).toEqual(['blocked', containing('book {"guests":40}'), 'done']);
  expect(texts(chat)).toEqual(['Book', '', 'Sorry']);
});

test('a failing after-hook is a warning on the console', async ({ mock, open }) => {
  await mock.reply({ text: 'Hello' });
  const [warning, warn] = deferred<string>();
  const original = console.warn;
  console.warn = warn;
  try {
    const chat = await open({ hooks: { afterTurn: () => Promise.reject(new Error('log full')) } });
    expect((await chat.send('Hi').result).status).toBe('done');
    expect(await warning).toContain('log full');
  } finally {
    console.warn = original;
  }
});
