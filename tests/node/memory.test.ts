import type { Chat } from 'turnkeep';
import { apart, gemini } from './apart.js';
import { call, collect, expect, failure, test } from './fixtures.js';
import { type WasmSize, watchingWasm } from './wasm-size.js';

async function openAndClose(size: WasmSize, count: number) {
  // Nothing is left to the garbage collector.
  FinalizationRegistry.prototype.register = () => {};
  const { openChat } = await import('turnkeep');

  async function fetch(_: string, { body }: RequestInit) {
    const isAnswered = String(body).includes('functionResponse');
    const part = isAnswered ? { text: 'Done' } : { functionCall: { name: 'count' } };
    const event = { candidates: [{ content: { parts: [part] }, finishReason: 'STOP' }] };
    return new Response(`data: ${JSON.stringify(event)}\n\n`);
  }

  const sizes: number[] = [];
  for (let opened = 1; opened <= count; opened += 1) {
    const chat: Chat = await openChat({
      apiKey: 'test-key',
      fetch,
      tools: {
        count: {
          description: 'Refers to its own chat',
          run: (_, { state }) => state.set('entries', chat.transcript().length),
        },
      },
    });
    chat.view().subscribe(() => {});
    chat.subscribeSteps();
    await chat.send('Count').result;
    await (await chat.fork()).close();
    await chat.close();
    if (chat.state().get('entries') !== 2 || chat.transcript().at(-1)?.text !== 'Done') {
      throw new Error(`the turn went wrong: ${JSON.stringify(chat.transcript())}`);
    }
    if (opened === 100 || opened === count) sizes.push(size());
  }
  return sizes;
}

test('10,000 conversations that are opened and closed leave the wasm no larger', async () => {
  test.slow();
  const [early, late] = await watchingWasm(openAndClose, 10_000);
  expect(early).toBeGreaterThan(0);
  expect(late).toBe(early);
});

test('a chat that is dropped without a close gives up its lease', async () => {
  const work = async () => {
    const { memoryStore, openChat } = await import('turnkeep');
    const options = { apiKey: 'test-key', fetch: gemini, id: 'trip', store: memoryStore() };
    await (await openChat(options)).send('Hi').result;
    for (;;) {
      await new Promise(setImmediate);
      globalThis.gc?.();
      const chat = await openChat(options).catch(() => {});
      if (chat) return chat.transcript().length;
    }
  };
  expect(await apart(null, work, { flags: ['--expose-gc'] })).toBe(2);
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

test('a closed chat refuses the same, in the wasm and out of it', async ({ open }) => {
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

async function openImages(size: WasmSize, count: number) {
  const { memoryStore, openChat } = await import('turnkeep');
  const files = Array.from({ length: count }, (_, index) => String(index).padEnd(1e6, 'A'));
  const counts = ['prompt', 'cached', 'output', 'thought', 'total', 'context'];
  const usage = Object.fromEntries(counts.map((name) => [`${name}Tokens`, 0]));
  const entries = files.flatMap((data, index) => [
    { turn_start: { turn: index + 1, origin: 'user', at: 0 } },
    { user: [{ media: { mimeType: 'image/png', data } }] },
    { turn_end: { status: 'failed', usage, nextStep: 0 } },
  ]);
  const lines = [{ format: 'turnkeep', version: 2 }, ...entries].map((it) => JSON.stringify(it));
  const bytes = new TextEncoder().encode(`${lines.join('\n')}\n`);
  const store = memoryStore();
  await store.replace('album', undefined, bytes);

  const chat = await openChat({ apiKey: 'test-key', id: 'album', store });
  chat.state().set('seen', true);
  const share = size() / bytes.length;
  const opened = chat.transcript().flatMap((entry) => entry.media.map(({ data }) => data));
  return { share, isWhole: opened.join() === files.join() };
}

test('a stored history of images is in the wasm once, also after it has grown', async () => {
  const { share, isWhole } = await watchingWasm(openImages, 30);
  expect(isWhole).toBe(true);
  expect(share).toBeLessThan(1.3);
});
