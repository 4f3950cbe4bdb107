import { type Chat, indexedDbStore } from 'turnkeep';
import { z } from 'zod';
import { expect, failure, test } from './fixtures.js';

const tool = { description: 'Books', run() {} };

const badOptions: [object, string][] = [
  [{ apikey: 'k' }, 'no `apikey`; use apiKey'],
  [{ max_rounds: 3 }, '`max_rounds`'],
  [{ sytem: 'Be brief' }, '`sytem`'],
  [{ onPermision: () => true }, '`onPermision`'],
  [{ hooks: { beforTool: () => true } }, '`beforTool`'],
  [{ retry: { attempts: 'three' } }, '`retry.attempts`'],
  [{ maxRounds: Number.NaN }, '`maxRounds`'],
  [{ id: 7 }, '`id`'],
  [{ history: 'text' }, '`history`'],
  [{ store: indexedDbStore }, '`store.lease`'],
  [{ tools: [tool] }, '`tools`'],
  [{ tools: { book: { description: 'Books' } } }, '`tools.book.run`'],
  [{ tools: { book: { ...tool, readonly: true } } }, '`readonly`'],
  [{ tools: { book: { ...tool, parameters: z.object({ at: z.date() }) } } }, 'no JSON Schema'],
  [{ tools: { book: { description: 'Books', command: ['./book.sh'] } } }, 'agent files only'],
  [{ tools: { book: { ...tool, describe: 'Book it' } } }, '`tools.book.describe`'],
  [{ tools: { book: { ...tool, approver: true } } }, '`tools.book.approver`'],
  [{ tools: { book: { ...tool, approver: ' ' } } }, 'the name of a role'],
  [{ tools: { book: { ...tool, when: { confirmed: { ask: 'yes' } } } } }, '`ask`'],
  [{ onPermission: 'ask' }, "or 'later'"],
  [{ pendingTimeoutMs: 0 }, 'timeout for questions'],
  [{ system: ['Be brief'] }, '`system`'],
  [{ router: 'cheap' }, '`router`'],
  [{ judge: 'gemini-decision-1' }, 'option `judge`'],
  [{ judge: { model() {}, chatModel: 'gemini-flash-latest' } }, 'not both'],
];
for (const [options, words] of badOptions) {
  test(`a bad option is rejected with ${words}`, async ({ open }) => {
    await expect(open(options)).rejects.toEqual(failure('config', words));
  });
}

test('options that JSON would leave empty are refused', async ({ open }) => {
  for (const [options, words] of [
    [{ rules: new Map([['book', 'deny']]) }, '`rules` must be plain data, not of type Map'],
    [{ rules: Promise.resolve({ book: 'deny' }) }, 'not of type Promise'],
    [{ headers: new Headers({ 'x-team': 'a' }) }, 'not of type Headers'],
  ] as const) {
    await expect(open({ tools: { book: tool }, ...(options as object) })).rejects.toThrow(words);
  }
});

const badCalls: [string, (chat: Chat) => unknown][] = [
  ['empty', (chat) => chat.send(' ')],
  ['undefined cannot be sent', (chat) => chat.send(undefined as never)],
  ['await attachment(file)', (chat) => chat.send(new Blob(['a']) as never)],
  ['`mimetype`', (chat) => chat.send({ mimetype: 'image/png', data: 'AQID' } as never)],
  ['`ifbusy`', (chat) => chat.send('Hi', { ifbusy: 'queue' } as never)],
  ['`wait`', (chat) => chat.send('Hi', { ifBusy: 'wait' as never })],
  ['AbortSignal', (chat) => chat.send('Hi', { signal: new AbortController() as never })],
  ['`id` must be of type string', (chat) => chat.send('Hi', { id: 7 as never })],
  ['1 to 256 bytes', (chat) => chat.send('Hi', { id: '' })],
  ['`after`', (chat) => chat.send('Hi', { after: Number.NaN })],
  ['no message in turn 3', (chat) => chat.send('Hi', { replace: 3 })],
  ['`turn`', (chat) => chat.regenerate(undefined as never)],
  ['has no `id`', (chat) => chat.regenerate(1, { id: 'm1' } as never)],
  ['no question `call` is open', (chat) => chat.answer('call', true)],
  ['`id` must be of type string, not object', (chat) => chat.answer({ id: 'call' } as never, true)],
  ['true, false or { refuse: reason }', (chat) => chat.answer('call', 'no' as never)],
  ['has no `role`', (chat) => chat.answer('call', true, { role: 'staff' } as never)],
  ['`by`', (chat) => chat.answer('call', true, { by: 7 as never })],
  ['`text`', (chat) => chat.sendTrigger(7 as never)],
  ['`max`', (chat) => chat.setThinkingOverride('max' as never)],
  ['invalid turn', (chat) => chat.rewind(-1)],
  ['`bytes`', (chat) => chat.setHistoryBytes(null as never)],
  ['is not JSON', (chat) => chat.state().set('global', globalThis)],
  ['either', (chat) => chat.settle('call', {} as never)],
];
for (const [words, misuse] of badCalls) {
  test(`a bad argument is rejected with ${words}, and the chat goes on`, async ({ mock, open }) => {
    await mock.reply({ text: 'Hello' });
    const chat = await open();
    await expect(async () => misuse(chat)).rejects.toEqual(failure('invalid_input', words));
    expect((await chat.send('Hi').result).status).toBe('done');
  });
}

test('indexedDbStore says that Node has no IndexedDB', () => {
  expect(indexedDbStore).toThrow(failure('unsupported', 'fileStore(folder)'));
});
