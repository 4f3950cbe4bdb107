// Core's limits are tested in Rust. These are what keeps more than that out of the wasm.

import { mkdir, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { attachment, readTranscript } from 'turnkeep';
import { fileStore } from 'turnkeep/node';
import { call, expect, failure, results, test } from './fixtures.js';

// Its pages are never touched, so it costs nothing.
const huge = () => new Uint8Array(2_000_000_000);
const long = () => 'a'.repeat(135_000_000);

test('bytes and text that are too large are refused before they are copied', async ({ open }) => {
  const chat = await open();
  const attempts = [
    () => open({ history: huge() }),
    () => readTranscript(huge()),
    () => chat.setHistoryBytes(huge()),
    () => chat.send({ mimeType: 'video/mp4', data: huge() }),
    () => attachment(Object.defineProperty(new Blob(), 'size', { value: 75_000_001 })),
    () => chat.send(long()),
    () => chat.sendTrigger(long()),
    () => chat.state().set(long(), 1),
  ];
  for (const attempt of attempts) {
    await expect((async () => attempt())()).rejects.toEqual(failure('limit', 'the limit is'));
  }
  expect(chat.transcript()).toEqual([]);
});

test('a tool output that is too large is dropped', async ({ mock, open }) => {
  const tools = {
    long: { description: 'Much text', run: long },
    many: { description: 'Many values', run: () => Array(1_000_000).fill([]) },
  };
  const chat = await open({ tools });
  for (const name of Object.keys(tools)) {
    await mock.reply(call(name), { text: 'OK' });
    expect(await results(chat.send('Hi'))).toEqual([['ok', expect.stringContaining('dropped')]]);
  }
});

test('a body that comes as one huge chunk is read only up to the limit', async ({ open }) => {
  for (const [status, kind] of [
    [200, 'limit'],
    [404, 'config'],
  ] as const) {
    const body = new ReadableStream({ start: (stream) => stream.enqueue(huge()) });
    const chat = await open({ fetch: async () => new Response(body, { status }) });
    expect((await chat.send('Hi').result).error?.kind).toBe(kind);
  }
});

test('a file that is too large is not read', async ({ open }, { outputDir }) => {
  await mkdir(outputDir, { recursive: true });
  const file = join(outputDir, 'big.jsonl');
  await writeFile(file, '');
  await truncate(file, 8_000_000_000);
  const opening = open({ id: 'big', store: fileStore(outputDir) });
  await expect(opening).rejects.toEqual(failure('limit', 'the limit is 500 MB'));
});
