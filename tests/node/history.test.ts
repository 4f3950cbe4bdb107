import { exportHistory, memoryStore, readTranscript } from 'turnkeep';
import { expect, failure, test, texts } from './fixtures.js';

test('a chat opened from `historyBytes` sends the same next request', async ({ mock, open }) => {
  await mock.reply({ text: 'One' }, { text: 'Two' }, { text: 'Two' });
  const chat = await open();
  await chat.send('1').result;
  const history = chat.historyBytes();
  expect(await readTranscript(history)).toEqual(chat.transcript());

  await chat.send('2').result;
  const original = await mock.lastRequest();
  await (await open({ history })).send('2').result;
  expect((await mock.lastRequest()).body).toBe(original.body);

  expect(() => chat.setHistoryBytes(Buffer.from('junk'))).toThrow(failure('corrupt'));
  chat.setHistoryBytes(history);
  expect(texts(chat)).toEqual(['1', 'One']);
});

test('a rewind takes effect before a send on the next line', async ({ mock, open }) => {
  await mock.reply({ text: 'Old' }, { text: 'New' });
  const chat = await open();
  const { turn } = await chat.send('Typo').result;
  await Promise.all([chat.rewind(turn), chat.send('Fixed').result]);
  expect(texts(chat)).toEqual(['Fixed', 'New']);
});

test('a fork is independent, and state survives a clear', async ({ mock, open }) => {
  await mock.reply({ text: 'One' });
  const chat = await open({ id: 'trip' });
  await chat.send('1').result;
  chat.state().set('guests', { adults: 2 });
  const fork = await chat.fork();
  fork.state().remove('guests');
  chat.clearHistory();
  expect([texts(chat), texts(fork)]).toEqual([[], ['1', 'One']]);
  expect(chat.state().snapshot()).toEqual({ guests: { adults: 2 } });
  expect(fork.state().get('guests')).toBeUndefined();
  expect(chat.conversationId()).toBe('trip');
  expect(fork.conversationId()).toMatch(/^[0-9a-f-]{36}$/);
});

test('compaction changes the request and not the transcript', async ({ mock, open }) => {
  await mock.reply({ text: 'One' }, { text: 'Two' }, { text: 'They counted.' }, { text: 'Three' });
  const chat = await open({ compaction: { keepTurns: 1 } });
  expect(await chat.compact()).toBe(false);
  await chat.send('The first').result;
  await chat.send('The second').result;
  expect(await chat.compact()).toBe(true);
  await chat.send('The third').result;
  const { body } = await mock.lastRequest();
  expect([body.includes('They counted.'), body.includes('The first')]).toEqual([true, false]);
  expect(texts(chat)).toContain('The first');
});

test('no copy of a history holds a turn that was rewound', async ({ mock, open }) => {
  await mock.reply({ text: 'Oops' }, { text: 'Hello' });
  const store = memoryStore();
  const chat = await open({ id: 'trip', store });
  await chat.rewind((await chat.send('My password is hunter2').result).turn);
  await chat.send('Hi').result;
  const fork = await chat.fork();
  const copies = [chat.historyBytes(), fork.historyBytes()];
  await Promise.all([chat.close(), fork.close()]);
  copies.push(
    chat.historyBytes(),
    await exportHistory((await store.load('trip'))?.bytes as Uint8Array),
  );
  for (const copy of copies) {
    expect(Buffer.from(copy).includes('hunter2')).toBe(false);
    expect(await readTranscript(copy)).toEqual(chat.transcript());
  }
});
