// Core's limits are tested in Rust. These show that the wasm's memory and stack survive them.

import { mkdir, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { attachment, readTranscript } from 'turnkeep';
import { fileStore } from 'turnkeep/node';
import { call, expect, failure, results, test } from './fixtures.js';
import { type WasmSize, watchingWasm } from './wasm-size.js';

// Its pages are never touched, so it costs nothing.
const huge = () => new Uint8Array(2_000_000_000);
const long = () => 'a'.repeat(135_000_000);

test('bytes and text that are too large are refused', async ({ open }) => {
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

/** The kind of error that the input gets, and the MiB that the wasm took for it. */
async function refuse(size: WasmSize, input: string) {
  const { openChat } = await import('turnkeep');
  const bytes = (text: string) => new TextEncoder().encode(text);
  const lists = () => `[${'[],'.repeat(5_000_000)}0]`;
  const open = (options = {}) => openChat({ apiKey: 'test-key', ...options });
  async function repeat(text: string) {
    const chunk = bytes(text);
    const body = new ReadableStream({ pull: (stream) => stream.enqueue(chunk) });
    throw (await (await open({ fetch: async () => new Response(body) })).send('Hi').result).error;
  }
  const piece = { candidates: [{ content: { parts: [{ text: 'a'.repeat(1_000_000) }] } }] };
  const header = '{"format":"turnkeep","version":1}';
  const attempts: Record<string, () => Promise<unknown>> = {
    'a 2 GB history': () => open({ history: new Uint8Array(2e9) }),
    'a 2 GB attachment': async () =>
      (await open()).send({ mimeType: 'video/mp4', data: new Uint8Array(2e9) }),
    'a history of 5 million lists': () =>
      open({ history: bytes(`${header}\n{"withdrawn":{"padding":${lists()}}}\n`) }),
    'an event of 5 million lists': () => repeat(`data: ${lists()}\n\n`),
    'an endless event': () => repeat(`data: ${'a'.repeat(1_000_000)}`),
    'an endless reply': () => repeat(`data: ${JSON.stringify(piece)}\n\n`),
  };
  await open();
  const kind = await attempts[input]?.().catch((error) => error.kind);
  return { kind, mebibytes: size() / 2 ** 20 };
}

for (const [input, mebibytes] of Object.entries({
  'a 2 GB history': 4,
  'a 2 GB attachment': 4,
  'a history of 5 million lists': 50,
  'an event of 5 million lists': 50,
  'an endless event': 600,
  'an endless reply': 1800,
})) {
  test(`${input} is refused within ${mebibytes} MiB`, async () => {
    const refusal = await watchingWasm(refuse, input);
    expect(refusal.kind).toBe('limit');
    expect(refusal.mebibytes).toBeLessThan(mebibytes);
  });
}

const nested = (levels: number) => '['.repeat(levels) + ']'.repeat(levels);

test('values nest 100 levels deep and no more', async ({ mock, open }) => {
  const run = ({ levels }: Record<string, unknown>) => JSON.parse(nested(levels as number));
  const chat = await open({ tools: { nest: { description: 'Nests', run } } });
  const deepest = run({ levels: 100 });
  chat.state().set('deep', deepest);
  for (const levels of [101, 1000]) {
    expect(() => chat.state().set('deep', run({ levels }))).toThrow(/100|nested/);
  }
  for (const [levels, output] of [
    [100, deepest],
    [101, expect.stringContaining('dropped')],
    [1000, expect.stringContaining('dropped')],
  ]) {
    await mock.reply(call('nest', { levels }), { text: 'OK' });
    expect(await results(chat.send('Hi'))).toEqual([['ok', output]]);
  }
  const copy = await open({ history: chat.historyBytes() });
  expect(copy.state().get('deep')).toEqual(deepest);
  expect(copy.transcript()).toEqual(chat.transcript());
});

test('events and history lines nest 127 levels deep and no more', async ({ mock, open }) => {
  const chat = await open({ retry: { attempts: 1 } });
  const saved = new TextDecoder().decode(chat.historyBytes());
  for (const levels of [100_000, 128, 127]) {
    const history = new TextEncoder().encode(
      `${saved}{"withdrawn":{"padding":${nested(levels - 2)}}}\n{"withdrawn":{}}\n`,
    );
    const opened = await open({ history }).then(
      () => 'opens',
      (error) => error.kind,
    );
    const raw = `data: {"padding":${nested(levels - 1)}}\n\n`;
    await mock.reply({ stream: [{ text: 'Hi' }, { raw }, 'stop'] });
    const { status } = await chat.send('Hi').result;
    expect([opened, status]).toEqual(levels > 127 ? ['corrupt', 'failed'] : ['opens', 'done']);
  }
});
