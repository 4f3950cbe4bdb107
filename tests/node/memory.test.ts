import type { Chat } from 'turnkeep';
import { apart, gemini } from './apart.js';
import { expect, test } from './fixtures.js';
import { type WasmSize, watchingWasm } from './wasm-size.js';

async function openAndClose(size: WasmSize, count: number) {
  // With finalizers off, only `close` can free the memory.
  FinalizationRegistry.prototype.register = () => {};
  const { openChat } = await import('turnkeep');

  const sizes: number[] = [];
  for (let opened = 1; opened <= count; opened += 1) {
    const chat: Chat = await openChat({
      apiKey: 'test-key',
      fetch: gemini,
      tools: {
        count: {
          description: 'Refers to its own chat',
          run: (_, { state }) => state.set('entries', chat.transcript().length),
        },
      },
    });
    chat.view().subscribe(() => {});
    chat.subscribeSteps();
    await chat.send('call count').result;
    await (await chat.fork()).close();
    await chat.close();
    if (chat.state().get('entries') !== 2 || chat.transcript().at(-1)?.text !== 'OK') {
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

test('the wasm holds one copy of a history of images, even after an append', async () => {
  const { share, isWhole } = await watchingWasm(openImages, 30);
  expect(isWhole).toBe(true);
  expect(share).toBeLessThan(1.3);
});
