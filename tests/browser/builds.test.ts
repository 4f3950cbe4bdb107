// Which of the two builds of the wasm a page downloads.

import type { Page } from '@playwright/test';
import { call, expect, loadPackage, test, YES } from './fixtures.js';

function watchDownloads(page: Page): string[] {
  const files: string[] = [];
  page.on('request', (request) => files.push(...(/\w+\.wasm$/.exec(request.url()) ?? [])));
  return files;
}

test('a plain Gemini chat loads only the small wasm, and goes on once the full one loads', async ({
  page,
  packageUrl,
  mock,
}) => {
  await loadPackage(page, packageUrl);
  const downloads = watchDownloads(page);
  const open = await page.evaluateHandle(
    (baseUrl) => (rules: object) =>
      turnkeep.openChat({
        apiKey: 'test-key',
        baseUrl,
        store: turnkeep.indexedDbStore(),
        tools: { book: { description: 'Books', run: () => 'booked', ...rules } },
        onPermission: () => true,
      }),
    mock.url,
  );
  type Chat = Awaited<ReturnType<typeof turnkeep.openChat>>;
  const book = async (chat: Chat) => {
    await chat.send('Book it').result;
    const saved = await turnkeep.readTranscript(chat.historyBytes());
    return saved.flatMap((entry) => entry.toolCalls).at(-1)?.output;
  };
  await mock.reply(...[1, 2, 3].flatMap((n) => [call('book', { n }), { text: 'Done' }]));
  await mock.decide(YES);

  const plain = await open.evaluateHandle((open) => open({ rule: 'ask' }));
  expect(await plain.evaluate(book)).toBe('booked');
  expect(downloads).toEqual(['gemini.wasm']);

  const guarded = await open.evaluateHandle((open) => open({ when: turnkeep.confirmed() }));
  expect(await guarded.evaluate(book)).toBe('booked');
  expect(await plain.evaluate(book)).toBe('booked');
  expect(downloads).toEqual(['gemini.wasm', 'binding_bg.wasm']);
});

const tool = { description: 'Books', when: 'confirmed' };
const NEEDS_FULL_WASM = {
  'another provider': { provider: 'ollama', model: 'small' },
  'the Interactions API': { api: 'interactions' },
  'a guard': { tools: { book: tool } },
  'a guard in a rule': { rules: { '*': { when: 'confirmed' } } },
  'a judge': { judge: { timeoutMs: 5 } },
  'a question': { decisions: { sad: { type: 'boolean', instructions: 'Are they sad?' } } },
  'a flow': { flow: { stages: [{ id: 'only' }] } },
};

for (const [name, options] of Object.entries(NEEDS_FULL_WASM)) {
  test(`${name} loads the full wasm, and the small one refuses it`, async ({
    page,
    packageUrl,
  }) => {
    const open = async (options: { tools?: { book: object } }) => {
      // A function cannot be passed into the page.
      Object.assign(options.tools?.book ?? {}, { run() {} });
      const opening = turnkeep.openChat({ apiKey: 'test-key', ...(options as object) });
      return opening.then(
        () => 'open',
        ({ kind, message }) => `${kind}: ${message}`,
      );
    };
    await loadPackage(page, packageUrl);
    const downloads = watchDownloads(page);
    expect(await page.evaluate(open, options as object)).toBe('open');
    expect(downloads).toEqual(['binding_bg.wasm']);

    await loadPackage(page, packageUrl);
    await page.evaluate(`import('./edge.js').then(({ setWasm }) =>
      setWasm(WebAssembly.compileStreaming(fetch('generated/gemini.wasm'))))`);
    expect(await page.evaluate(open, options as object)).toMatch(/^config: .*turnkeep\.wasm/);
  });
}
