import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { ChatOptions } from 'turnkeep';
import { expect, first, hangAfter, test } from './fixtures.js';

const retry = { attempts: 1 };

test('a custom fetch may add a header, and its request is aborted', async ({ mock, open }) => {
  await mock.reply(hangAfter('Once'));
  const chat = await open({
    fetch: (url, init) => fetch(url, { ...init, headers: { ...init.headers, 'x-trace': '7' } }),
  });
  const turn = chat.send('Hi');
  await first(turn, 'text');
  turn.cancel();
  await mock.waitFor('disconnects', 1);
  const { headers } = await mock.lastRequest();
  expect(headers).toMatchObject({ 'x-trace': '7', 'x-goog-api-key': 'test-key' });
});

const notBytes = () => new ReadableStream({ pull: (stream) => stream.enqueue('text') });
const oddFetches: [string, () => unknown, string][] = [
  ['rejects with a string', () => Promise.reject('offline'), 'offline'],
  ['returns nothing', () => {}, 'standard Response'],
  ['streams what is not bytes', () => new Response(notBytes()), 'not a stream of bytes'],
];
for (const [behaviour, fetch, words] of oddFetches) {
  test(`a fetch that ${behaviour} fails the turn`, async ({ open }) => {
    const chat = await open({ retry, fetch: fetch as ChatOptions['fetch'] });
    const { error } = await chat.send('Hi').result;
    expect(error).toEqual({ kind: 'network', message: expect.stringContaining(words) });
  });
}

test('a redirect is not followed, so the key stays with its server', async ({ mock, open }) => {
  const server = createServer((request, response) => {
    response.writeHead(307, { location: mock.url + request.url, connection: 'close' }).end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const { error } = await (await open({ baseUrl, retry })).send('Hi').result;
  server.close();
  expect(error?.message).toContain('307');
  expect((await mock.report()).requests).toEqual([]);
});

test('a large request has a length, and its refusal is read', async ({ mock, open }) => {
  // A large body is streamed only if `navigator` says Node, and Node 20 has no `navigator`.
  globalThis.navigator ??= { userAgent: 'Node.js/20' } as Navigator;
  const refusal = { error: { code: 401, status: 'UNAUTHENTICATED', message: 'Expired' } };
  await mock.reply({ text: 'Long' }, { error: { status: 401, body: refusal } });
  const chat = await open({ compaction: false });
  expect((await chat.send('é'.repeat(600_000)).result).text).toBe('Long');
  const { headers, body } = await mock.lastRequest();
  expect(headers['content-length']).toBe(String(Buffer.byteLength(body)));
  expect((await chat.send('Again').result).error?.kind).toBe('auth');
});

test('credentials are asked for before every request', async ({ mock, open }) => {
  await mock.configure({ keyless: true });
  await mock.reply({ apiError: { status: 503, message: 'Busy' } }, { text: 'Hello' });
  const answers = [{ apiKey: 'a:1' }, { bearer: 'b:2' }];
  const chat = await open({
    apiKey: undefined,
    retry: { initialDelayMs: 1 },
    credentials: async () => answers.shift() ?? Promise.reject(new Error('signed out')),
  });
  expect((await chat.send('Hi').result).text).toBe('Hello');
  expect((await mock.report()).requests).toMatchObject([
    { headers: { 'x-goog-api-key': 'a:1' } },
    { headers: { authorization: 'Bearer b:2' } },
  ]);
  const { error } = await chat.send('Again').result;
  expect(error).toEqual({ kind: 'auth', message: expect.stringContaining('signed out') });
});

test('a silent stream times out', async ({ mock, open }) => {
  await mock.reply(hangAfter('Once'));
  const { error } = await (await open({ stallTimeoutMs: 1000, retry })).send('Hi').result;
  expect(error?.kind).toBe('timeout');
  await mock.waitFor('disconnects', 1);
});
