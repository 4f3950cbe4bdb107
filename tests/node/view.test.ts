import { derived, get } from 'svelte/store';
import { type Chat, type Snapshot, TurnkeepError } from 'turnkeep';
import { call, deferred, expect, test } from './fixtures.js';

/** Subscribes, and gives the first snapshot for which `holds` is true. */
async function until(chat: Chat, holds: (snapshot: Snapshot) => unknown): Promise<Snapshot> {
  const [found, resolve] = deferred<Snapshot>();
  const stop = chat.view().subscribe((snapshot) => holds(snapshot) && resolve(snapshot));
  return found.finally(stop);
}

const lastText = ({ entries }: Snapshot) => entries.at(-1)?.text;

test('a view is live while text streams, and keeps what did not change', async ({ mock, open }) => {
  const stream = [{ text: 'Tw' }, { hold: 'rest' }, { text: 'o' }, 'stop'];
  await mock.reply({ text: 'One' }, { stream });
  const chat = await open();
  await chat.send('1').result;
  const { getSnapshot } = chat.view();
  const before = getSnapshot();
  expect(chat.view()).toBe(chat.view());
  expect(getSnapshot()).toBe(before);

  chat.send('2');
  const during = await until(chat, (snapshot) => lastText(snapshot) === 'Tw');
  expect(during.isIdle).toBe(false);
  expect(during.entries[1]).toBe(before.entries[1]);
  await mock.release('rest');
  const after = await until(chat, (snapshot) => snapshot.isIdle);
  expect(after).toEqual({
    entries: chat.transcript(),
    isIdle: true,
    usage: chat.usage(),
    pending: [],
  });
  expect(after.entries[2]).toBe(during.entries[2]);
  expect(lastText(during)).toBe('Tw');
  expect(() => after.entries[0]?.media.push({ mimeType: 'image/png' })).toThrow(TypeError);
});

test('a subscriber is told of every way to change the history', async ({ mock, open }) => {
  await mock.reply(call('book'), ...['Unsure', 'B', 'C', 'Summary'].map((text) => ({ text })));
  const run = () => Promise.reject(new TurnkeepError('interrupted', 'no answer'));
  const chat = await open({ tools: { book: { description: 'Books', run } } });
  let shown: Snapshot | undefined;
  chat.view().subscribe((snapshot) => {
    shown = snapshot;
  });
  for (const text of ['a', 'b', 'c']) await chat.send(text).result;
  const [bytes, other] = [chat.historyBytes(), shown?.entries[4]];

  async function follows(change: () => unknown) {
    const before = chat.transcript();
    await change();
    expect(chat.transcript()).not.toEqual(before);
    await expect.poll(() => shown?.entries).toEqual(chat.transcript());
  }
  await follows(() => chat.settle(chat.unsettled()[0]?.id ?? '', { output: 'Booked' }));
  await follows(() => chat.compact());
  await follows(() => chat.rewind(3));
  expect(shown?.entries[4]).toBe(other);
  await follows(() => chat.clearHistory());
  await follows(() => chat.setHistoryBytes(bytes));
});

test('a message shows once its hook lets it in, before any reply', async ({ mock, open }) => {
  await mock.reply({ text: 'Hello', holdHeaders: 'reply' });
  const chat = await open({ hooks: { beforeTurn: async () => true } });
  const turn = chat.send('Hi');
  await until(chat, (snapshot) => lastText(snapshot) === 'Hi');
  await mock.release('reply');
  await turn.result;
});

test('a permission shows until it is answered, in a late view too', async ({ mock, open }) => {
  await mock.reply(call('book', { time: '7' }), { text: 'Booked' });
  const [[asked, ask], [answer, allow], [work, finish]] = [
    deferred(),
    deferred<boolean>(),
    deferred(),
  ];
  const chat = await open({
    tools: { book: { description: 'Books', rule: 'ask', run: () => work } },
    onPermission() {
      ask();
      return answer;
    },
  });
  const turn = chat.send('Book');
  await asked;
  expect(chat.view().getSnapshot().permission).toMatchObject({ name: 'book', args: { time: '7' } });
  allow(true);
  await until(chat, (snapshot) => !snapshot.permission);
  finish();
  await turn.result;
});

test('a retry shows with the end of its wait, until the reply begins', async ({ mock, open }) => {
  await mock.reply(
    { apiError: { status: 503, message: 'Busy' } },
    { stream: [{ text: 'Back' }, 'hang'] },
  );
  const chat = await open();
  const start = Date.now();
  chat.send('Hi');
  const { retry } = await until(chat, (snapshot) => snapshot.retry);
  expect(retry).toMatchObject({ attempt: 2, reason: expect.stringContaining('Busy') });
  expect(retry?.until).toBeGreaterThan(start);
  expect((await until(chat, (snapshot) => lastText(snapshot) === 'Back')).retry).toBeUndefined();
});

test("Svelte's helpers take a view as it is", async ({ mock, open }) => {
  await mock.reply({ text: 'Hello' });
  const chat = await open({ flow: { stages: [{ id: 'desk' }] } });
  const seen: unknown[] = [];
  const stop = derived(chat.view(), lastText).subscribe((text) => seen.push(text));
  await chat.send('Hi').result;
  expect(get(chat.view())).toMatchObject({ isIdle: true, stage: 'desk' });
  expect([seen[0], seen.at(-1)]).toEqual([undefined, 'Hello']);
  stop();
});

test('a subscriber that has left or that throws does not disturb the rest', async ({
  mock,
  open,
}) => {
  await mock.reply({ text: 'Hello' });
  const chat = await open();
  let [calls, hasThrown] = [0, false];
  chat.view().subscribe(() => calls++)();
  const stop = chat.view().subscribe(({ isIdle }) => {
    if (isIdle) return;
    stop();
    hasThrown = true;
    throw new Error('this warning is expected');
  });
  const answered = until(chat, (snapshot) => snapshot.isIdle && lastText(snapshot) === 'Hello');
  chat.send('Hi');
  await answered;
  expect([calls, hasThrown]).toEqual([1, true]);
});

test('a view follows a repair that leaves an earlier message out', async ({ mock, open }) => {
  await mock.reply({ text: 'Hello' });
  const chat = await open();
  const unseen = chat.send({ mimeType: 'application/x-unknown', data: Uint8Array.of(1) });
  unseen.cancel();
  await unseen.result;
  chat.view().subscribe(() => {});
  await chat.send('Hi').result;
  const { entries } = chat.view().getSnapshot();
  expect(entries.map((entry) => entry.role)).toContain('notice');
  expect(entries).toEqual(chat.transcript());
});
