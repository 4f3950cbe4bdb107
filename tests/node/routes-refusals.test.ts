// The routes: what they refuse, and what they must not reveal.

import { TurnkeepError } from 'turnkeep';
import { chatHandler } from 'turnkeep/server';
import { call, expect, failure, hangAfter } from './fixtures.js';
import { press, Shop, saying, shopTools, shown, test, userMessage } from './use-chat.js';

async function outcome(response: Promise<Response>): Promise<[number, string]> {
  return [(await response).status, await (await response).text()];
}

function refused(status: number, words: string) {
  return [status, expect.stringContaining(words)];
}

test('bad input gets a 4xx that names the cause, and starts nothing', async ({ shop }) => {
  const user = (parts: unknown, id: unknown = 'm1') => ({
    id: 'c1',
    messages: [{ id, role: 'user', parts }],
  });
  const file = (url: string) => user([{ type: 'file', mediaType: 'image/png', url }]);
  const answering = (approval: unknown, count = 1) => {
    const parts = Array(count).fill({ state: 'approval-responded', approval });
    return { id: 'c1', messages: [{ id: 'a', role: 'assistant', parts }] };
  };
  const bodies: [unknown, string][] = [
    ['{', 'not a JSON object'],
    [[], 'not a JSON object'],
    [saying('Hi', { id: 7 }), '`id`'],
    [saying('Hi', { id: 'x'.repeat(201) }), '`id`'],
    [saying('Hi', { id: '.' }), 'no URL'],
    [saying('Hi', { id: '..' }), 'no URL'],
    [{ id: 'c1' }, '`messages`'],
    [{ id: 'c1', messages: [] }, '`messages`'],
    [{ id: 'c1', messages: [null] }, '`messages`'],
    [{ id: 'c1', messages: [{ role: 'system' }] }, "the user's"],
    [saying('Hi', { trigger: 'other' }), '`trigger`'],
    [saying('Hi', { after: -1 }), '`after`'],
    [saying(' '), 'empty'],
    [user('Hi'), '`message.parts`'],
    [user([{ type: 'text', text: 1 }]), '`text`'],
    [user([{ type: 'tool-refund' }]), '`text` and `file`'],
    [user([{ type: 'text', text: 'Hi' }], 1), '`message.id`'],
    [user([{ type: 'text', text: 'Hi' }], 'x'.repeat(257)), '256 bytes'],
    [file('gs://bucket/file'), '`data:`'],
    [file('data:image/png;base64,%%%'), 'base64'],
    [answering({}, 0), 'answers no question'],
    [answering({ id: 'a', approved: 'yes' }), '`approval.approved`'],
    [answering({ id: 'a', approved: true }, 101), 'at most 100'],
  ];
  for (const [body, words] of bodies) {
    expect.soft(await outcome(shop.post('', body)), words).toEqual(refused(400, words));
  }
  const form = { method: 'POST', body: JSON.stringify(saying('Hi')) };
  const foreign = { method: 'POST', headers: { 'sec-fetch-site': 'cross-site' } };
  const requests: [string, RequestInit, number, string][] = [
    ['', form, 415, 'JSON'],
    ['/c1/stop', foreign, 415, 'JSON'],
    ['/never/stop', { method: 'POST' }, 404, 'no such conversation'],
    ['/c1/stop', {}, 405, 'POST'],
    ['/c1/answer', form, 404, 'no such route'],
    ['ter', {}, 404, 'no such route'],
    ['/%E0', {}, 400, 'encoded'],
    ['?limit=all', {}, 400, '`limit`'],
    ['?after=x', {}, 400, '`after`'],
  ];
  for (const [path, init, status, words] of requests) {
    expect.soft(await outcome(shop.fetch(path, init)), path).toEqual(refused(status, words));
  }
  expect(await outcome(shop.post('/c1/stop', { turn: '1' }))).toEqual(refused(400, '`turn`'));
  expect(await (await shop.fetch('')).json()).toEqual([]);
});

test('a body over the limit is refused without being read to its end', async ({ shop }) => {
  shop.handling = { maxBodyBytes: 1_000 };
  const body = new ReadableStream({ pull: (endless) => endless.enqueue(new Uint8Array(300)) });
  const init = { method: 'POST', headers: { 'content-type': 'application/json' }, duplex: 'half' };
  expect(await outcome(shop.fetch('', { ...init, body }))).toEqual(refused(413, '1000 bytes'));
});

test('an id is good for one message, which may hold any character', async ({ shop, mock }) => {
  await mock.reply({ text: 'A\0\n\ndata: B' });
  await (await shop.post('', saying('\0 "one"'))).text();
  expect(await outcome(shop.post('', saying('two')))).toEqual(refused(400, 'already used'));
  expect(shown(await shop.tab())).toEqual(['\0 "one"', 'A\0\n\ndata: B']);
});

test('the handler needs `user`, and every route needs a signed-in user', async ({ shop }) => {
  expect(() => chatHandler(shop.instances[0], {} as never)).toThrow(failure('config', '`user`'));
  for (const route of ['POST ', 'GET ', 'GET /c', 'DELETE /c', 'GET /c/stream', 'POST /c/stop']) {
    const [method, path = ''] = route.split(' ');
    expect((await shop.fetch(path, { method }, '')).status, route).toBe(401);
  }
});

test('a user reaches only their own conversations, whatever id they name', async ({
  shop,
  mock,
}) => {
  await mock.reply(call('refund', { item: 'kettle' }), hangAfter('Mine'), { text: 'Theirs' });
  await (await shop.tab('a/asked')).sendMessage({ text: 'Refund it' });
  await shop.post('', saying('Hi', { id: 'a/running' }));
  await mock.waitFor('requests', 2);
  const { messages } = await shop.tab('a/asked');

  for (const [user, prefix] of [
    ['u2', 'a/'],
    ['u2', '../u1/a/'],
    ['u1/a', ''],
  ] as const) {
    const running = `/${encodeURIComponent(`${prefix}running`)}`;
    const thief = await shop.tab(`${prefix}asked`, user);
    expect([thief.messages, await (await shop.fetch('', {}, user)).json()]).toEqual([[], []]);
    thief.messages = messages;
    await press(thief, true);
    expect(thief.error).toMatchObject({ statusCode: 404 });
    expect((await shop.fetch(`${running}/stream`, {}, user)).status).toBe(204);
    expect((await shop.post(`${running}/stop`, {}, user)).status).toBe(404);
    await shop.fetch(running, { method: 'DELETE' }, user);
  }
  await (await shop.post('', saying('Hi', { id: 'a/running' }), 'u2')).text();
  expect(shown(await shop.tab('a/running', 'u2'))).toEqual(['Hi', 'Theirs']);
  expect((await shop.fetch('/a%2Frunning/stream')).status).toBe(200);
  expect(shop.ran).toEqual([]);
});

test('no error text, instruction, trigger or word of the judge reaches the browser', async ({
  shop,
  mock,
}) => {
  const tools = shopTools([]);
  tools.look.run = () => {
    throw new Error('SECRET of a tool');
  };
  shop.options = { apiKey: 'SECRET-key', system: 'SECRET rules', tools, judge: undefined } as never;
  const calls = ['look', 'replace', 'refund'].map((name) => ({ name, args: { item: 'mug' } }));
  const error = { apiError: { status: 403, message: 'SECRET of a server' } };
  await mock.reply({ calls }, error, { text: 'Noted.' });
  await mock.decide(error, error);

  const first = await (await shop.post('', saying('Hi'))).text();
  const message = userMessage('m2', 'Yes');
  const second = await (await shop.post('', { id: 'c1', message, after: 1 })).text();
  await shop.instances[0].trigger('c1', 'SECRET event', { user: 'u1' });
  await expect.poll(async () => shown(await shop.tab()).at(-1)).toContain('Noted.');
  const stored = await (await shop.fetch('/c1')).text();

  expect(first).toContain('The tool failed.');
  expect(second).toContain('The answer failed (auth).');
  expect(first + second + stored).not.toMatch(/SECRET|latest message|judge/);
});

test('an error in the application is a 500 with no details', async ({ shop }) => {
  const thrown = Object.assign(new TurnkeepError('auth', 'SECRET'), { status: 403 });
  shop.handling = { user: () => Promise.reject(thrown) };
  expect(await outcome(shop.fetch(''))).toEqual([500, 'the request failed']);
  [shop.handling, shop.options] = [{}, { baseUrl: 'SECRET' }];
  expect(await outcome(shop.post('', saying('Hi')))).toEqual([500, 'the request failed']);
});

test('a database that is down gives 503, and the chat continues when it is back', async ({
  mock,
  cluster,
}) => {
  await mock.reply(call('refund', { item: 'kettle' }), { text: 'Refunded.' });
  const shop = new Shop(mock.url, cluster.url);
  const tab = await shop.tab();
  await tab.sendMessage({ text: 'Refund it' });

  await cluster.stop();
  await press(tab, true);
  expect(tab.error).toMatchObject({
    statusCode: 503,
    message: 'the chat is unavailable; try again',
  });
  expect((await shop.post('', saying('Hi', { id: 'c2' }))).status).toBe(503);
  for (const route of ['GET ', 'GET /c1', 'DELETE /c1', 'GET /c1/stream', 'POST /c1/stop']) {
    const [method, path = ''] = route.split(' ');
    expect((await shop.fetch(path, { method })).status, route).toBe(503);
  }
  expect(shop.ran).toEqual([]);

  await cluster.start();
  await tab.sendMessage();
  expect([shown(tab)[1], shop.ran]).toEqual([
    '[refund output-available] Refunded.',
    ['refund kettle'],
  ]);
  await shop.close();
});
