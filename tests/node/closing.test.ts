// What a chat still gives, and what it refuses, once it is closed.

import { type Chat, TurnkeepError } from 'turnkeep';
import { call, collect, expect, failure, test } from './fixtures.js';

test('a chat is closed from the moment close is called', async ({ open }) => {
  const chat = await open();
  const closing = chat.close();
  expect(() => chat.send('Hi')).toThrow(TurnkeepError);
  expect(() => chat.send('Hi')).toThrow(failure('closed'));
  await closing;
});

test('a closed chat reads as it did, and refuses changes', async ({ mock, open }) => {
  let lent: Chat | undefined;
  const chat = await open({
    flow: { stages: [{ id: 'only' }] },
    tools: {
      note: {
        description: 'Notes',
        run(_, context) {
          lent = context.chat;
          context.state.set('note', { a: 1 });
        },
      },
    },
  });
  await mock.reply(call('note'), { text: 'Noted' });
  const [state, steps, view] = [chat.state(), chat.subscribeSteps(), chat.view()];
  const turn = await collect(chat.send('Hi'));
  expect((await steps.next()).value).toEqual(turn[0]);
  const fork = await chat.fork();
  const read = (chat: Chat) => [
    ...[chat.conversationId(), chat.transcript(), chat.usage(), chat.stage(), chat.isIdle()],
    ...[chat.historyBytes(), chat.unsettled(), chat.state().snapshot()],
  ];
  const [before, shown] = [read(chat), view.getSnapshot()];
  await Promise.all([chat.close(), chat.close(), fork.close()]);

  expect(lent).toBe(chat);
  expect(read(chat)).toEqual(before);
  expect(view.getSnapshot()).toBe(shown);
  expect(fork.view().getSnapshot()).toEqual(shown);
  expect([state.get('note'), state.get('toString')]).toEqual([{ a: 1 }, undefined]);
  expect(await collect(steps)).toEqual(turn.slice(1));
  expect(await collect(chat.subscribeSteps())).toEqual([]);
  expect(() => state.set('note', 2)).toThrow(expect.objectContaining({ kind: 'closed' }));
});

test('a chat refuses the same calls while it closes and once it has closed', async ({ open }) => {
  const chat = await open();
  const bytes = chat.historyBytes();
  const refused = [
    () => chat.send('Hi'),
    () => chat.sendTrigger('Ring'),
    () => chat.clearHistory(),
    () => chat.setHistoryBytes(bytes),
    () => chat.rewind(1),
    () => chat.fork(),
  ];
  const ignored = [
    () => chat.compact(),
    () => chat.cancelTurn(),
    () => chat.setModelOverride('gemini-pro-latest'),
    () => chat.setThinkingOverride('low'),
  ];
  const attempt = () => Promise.allSettled([...refused, ...ignored].map(async (call) => call()));
  const [closing, fromCore] = [chat.close(), await attempt()];
  await closing;
  expect(await attempt()).toEqual(fromCore);
  expect(fromCore.map((result) => result.status === 'rejected' && result.reason.kind)).toEqual([
    ...refused.map(() => 'closed'),
    ...ignored.map(() => false),
  ]);
  await expect(chat.settle('call', { output: 1 })).rejects.toEqual(failure('closed'));
});
