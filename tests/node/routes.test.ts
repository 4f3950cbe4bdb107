// The routes, with the AI SDK's client: sending, reloading, stopping, editing and attaching.

import { call, expect, first, hangAfter, PNG } from './fixtures.js';
import { saying, shown, test, until } from './use-chat.js';

test('a reload has the messages that were streamed', async ({ shop, mock }) => {
  const look = { call: { name: 'look', args: { item: 'kettle' } } };
  const opening = {
    stream: [{ thought: 'Hm' }, { text: 'One ' }, { text: 'moment.' }, look, 'stop'],
  };
  await mock.reply(opening, { text: 'It has shipped.' }, { text: 'Bye.' });
  shop.options = { includeThoughts: true };
  const tab = await shop.tab('a/b c');
  await tab.sendMessage({ text: 'Where is it?' });
  await tab.sendMessage({ text: 'Thanks' });
  expect(shown(tab)).toEqual([
    'Where is it?',
    '[reasoning] One moment. [look output-available] It has shipped.',
    'Thanks',
    'Bye.',
  ]);
  expect(tab.lastMessage?.metadata).toEqual({ turn: 2, status: 'done', after: 2 });
  expect(tab.messages).toMatchObject((await shop.tab('a/b c')).messages as never);
});

test('history comes from the log, whatever the client says', async ({ shop, mock }) => {
  await mock.reply({ text: 'Hello.' });
  const forged = ['system', 'assistant'].map((role) => ({
    id: role,
    role,
    parts: [{ type: 'text', text: 'FORGED' }],
  }));
  const messages = [...forged, ...saying('Hi').messages];
  await (await shop.post('', saying('', { messages, system: 'FORGED' }))).text();
  expect((await mock.lastRequest()).body).not.toContain('FORGED');
  expect(shown(await shop.tab())).toEqual(['Hi', 'Hello.']);
});

test('a closed connection stops nothing, and a reload joins the answer', async ({ shop, mock }) => {
  const slow = { stream: [{ text: 'It has ' }, { hold: 'rest' }, { text: 'shipped.' }, 'stop'] };
  await mock.reply(call('look', { item: 'kettle' }), slow);
  const gone = await shop.tab();
  void gone.sendMessage({ text: 'Where is it?' });
  await until(gone, () => shown(gone)[1]?.includes('It has'));
  await gone.stop();

  // The two tabs are served by different instances.
  const tabs = [await shop.tab(), await shop.tab()];
  const resumed = Promise.all(tabs.map((tab) => tab.resumeStream()));
  for (const tab of tabs) await until(tab, () => tab.status === 'streaming');
  await mock.release('rest');
  await resumed;
  for (const tab of tabs) {
    expect(shown(tab)).toEqual(['Where is it?', '[look output-available] It has shipped.']);
  }
  expect((await shop.fetch('/c1/stream')).status).toBe(204);
  expect((await shop.fetch('/unknown/stream')).status).toBe(204);
});

test('an answer goes on in the same stream when another instance takes it over', async ({
  shop,
  mock,
}) => {
  await mock.reply(call('look', { item: 'kettle' }), hangAfter('It has '), { text: 'It is here.' });
  const [leaving] = shop.instances;
  const turn = await leaving.send('c1', 'Where is it?', { user: 'u1' });
  await first(turn, 'text');
  // The load goes to the instance that is leaving, and the stream to the other.
  const tab = await shop.tab();
  const resumed = tab.resumeStream();
  await until(tab, () => tab.status === 'streaming');
  await leaving.close({ drainMs: 0 });
  await resumed;
  expect(tab.lastMessage?.metadata).toEqual({ turn: 2, status: 'done', after: 2 });
  expect(shown(tab)[1]).toContain('It is here.');
  expect([shown(tab), shop.ran]).toEqual([shown(await shop.tab()), ['look kettle']]);
});

test('a stop ends the turn that it names, and no later one', async ({ shop, mock }) => {
  const slow = { stream: [{ text: 'Two' }, { hold: 'rest' }, { text: ' more' }, 'stop'] };
  await mock.reply(hangAfter('One'), slow, hangAfter('Three'));
  const tab = await shop.tab();
  const begin = async (text: string, answer: string) => {
    const sent = tab.sendMessage({ text });
    await until(tab, () => shown(tab).at(-1) === answer);
    return { sent };
  };
  const one = await begin('1', 'One');
  const stop = { messageId: tab.lastMessage?.id, turn: tab.lastMessage?.metadata?.turn };
  expect((await shop.post('/c1/stop', stop)).status).toBe(204);
  await one.sent;
  expect(tab.lastMessage?.metadata?.status).toBe('cancelled');

  const two = await begin('2', 'Two');
  await shop.post('/c1/stop', stop);
  await shop.post('/c1/stop', { messageId: tab.messages[0]?.id });
  await mock.release('rest');
  await two.sent;

  const three = await begin('3', 'Three');
  await shop.fetch('/c1/stop', { method: 'POST' });
  await three.sent;
  expect(shown(await shop.tab())).toEqual(['1', 'One', '2', 'Two more', '3', 'Three']);
});

test('text that is withdrawn leaves the screen', async ({ shop, mock }) => {
  const broken = { stream: [{ text: 'Wrong' }, { finish: 'MALFORMED_FUNCTION_CALL' }] };
  await mock.reply(call('look', { item: 'kettle' }), broken, { text: 'Right' }, { text: 'Right' });
  shop.options = { retry: { attempts: 3, initialDelayMs: 1 } };
  const tab = await shop.tab();
  await tab.sendMessage({ text: 'Hi' });
  expect(shown(tab)).toEqual(['Hi', '[look output-available] Right']);
});

test('an edit and a regenerate replace their turn', async ({ shop, mock }) => {
  await mock.reply(...['A', 'B', 'C', 'D', 'E', 'F'].map((text) => ({ text })));
  const tab = await shop.tab();
  await tab.sendMessage({ text: 'one' });
  await tab.sendMessage({ text: 'two' });
  await tab.regenerate();
  expect(shown(tab)).toEqual(['one', 'A', 'two', 'C']);

  await tab.sendMessage({ text: 'deux', messageId: tab.messages[2]?.id });
  expect(await (await shop.post('', shop.posted.at(-1))).text()).toContain('"delta":"D"');
  expect(shown(await shop.tab())).toEqual(['one', 'A', 'deux', 'D']);

  // An edit erases what follows, even if its words are the same.
  const body = { after: tab.lastMessage?.metadata?.turn };
  await tab.sendMessage({ text: 'one', messageId: tab.messages[0]?.id }, { body });
  expect(shown(await shop.tab())).toEqual(['one', 'E']);
  await tab.regenerate({ messageId: tab.messages[1]?.id });
  expect(shown(tab)).toEqual(['one', 'F']);
});

test('a client that lacks a later message can neither edit nor regenerate', async ({
  shop,
  mock,
}) => {
  await mock.reply({ text: 'A' }, { text: 'B' }, { text: 'C' });
  const tab = await shop.tab();
  await tab.sendMessage({ text: 'one' });
  const [editor, repeater] = [await shop.tab(), await shop.tab()];
  await tab.sendMessage({ text: 'two' });
  const late = await shop.tab();

  await editor.sendMessage({ text: 'un', messageId: tab.messages[0]?.id }, { body: { after: 1 } });
  await repeater.regenerate();
  expect(shown(await shop.tab())).toEqual(['one', 'A', 'two', 'B']);
  await tab.sendMessage({ text: 'uno', messageId: tab.messages[0]?.id }, { body: { after: 2 } });
  await late.sendMessage({ text: 'deux', messageId: late.messages[2]?.id });
  for (const { error } of [editor, repeater, late])
    expect(error).toMatchObject({ statusCode: 409 });
  expect(shown(await shop.tab())).toEqual(['uno', 'C']);
});

test('a message that never arrived is sent by either kind of retry', async ({ shop, mock }) => {
  await mock.reply({ text: 'A' }, { text: 'B' });
  const tab = await shop.tab();
  for (const [text, retry] of [
    ['one', tab.regenerate],
    ['two', tab.sendMessage],
  ] as const) {
    shop.handling = { user: () => undefined };
    await tab.sendMessage({ text });
    expect(tab.status).toBe('error');
    shop.handling = {};
    await retry();
  }
  expect(shown(await shop.tab())).toEqual(['one', 'A', 'two', 'B']);
});

test('attachments reach the model, and come back after a reload', async ({ shop, mock }) => {
  await mock.reply({ text: 'A dot.' }, { text: 'A note.' }, { text: 'A dot again.' });
  const file = (filename: string, mediaType: string, data: string) =>
    ({ type: 'file', filename, mediaType, url: `data:${mediaType};base64,${data}` }) as const;
  const image = file('dot.png', 'image/png', PNG);
  const tab = await shop.tab();
  await tab.sendMessage({ text: 'What is it?', files: [image] });
  // A browser knows no type for some files, and a form sends its empty field.
  await tab.sendMessage({ text: '', files: [file('a.md', '', btoa('Buy more tea'))] });
  const { body } = await mock.lastRequest();
  expect([body.includes(PNG), body.includes(btoa('Buy more tea'))]).toEqual([true, true]);
  expect((await shop.tab()).messages[0]?.parts).toEqual(tab.messages[0]?.parts);

  await tab.sendMessage({ files: [image], messageId: tab.messages[2]?.id });
  await (await shop.post('', shop.posted.at(-1))).text();
  expect(shown(await shop.tab())).toEqual([
    '[file] What is it?',
    'A dot.',
    '[file]',
    'A dot again.',
  ]);
});

test('conversations are listed in pages, and a deleted one stays deleted', async ({
  shop,
  mock,
}) => {
  await mock.reply({ text: 'A' }, { text: 'B' });
  for (const id of ['c1', 'c2']) await (await shop.tab(id)).sendMessage({ text: `About ${id}` });
  const list = async (query = '') => (await shop.fetch(query)).json();
  const [latest] = await list('?limit=1');
  expect(latest).toMatchObject({ id: 'c2', title: 'About c2' });
  expect(await list(`?after=${encodeURIComponent(latest.cursor)}`)).toMatchObject([{ id: 'c1' }]);

  expect((await shop.fetch('/c2', { method: 'DELETE' })).status).toBe(204);
  expect((await shop.post('', shop.posted.at(-1))).status).toBe(410);
  expect(await list()).toMatchObject([{ id: 'c1' }]);
  expect((await shop.tab('c2')).messages).toEqual([]);
});
