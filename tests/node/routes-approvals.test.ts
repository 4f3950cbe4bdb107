// The routes, with the AI SDK's client: questions, and what must not count as a yes.

import type { Chat } from '@ai-sdk/react';
import type { DecisionModel } from 'turnkeep';
import { call, containing, expect, Gate, NO } from './fixtures.js';
import { type Message, press, saying, shown, test, until, userMessage } from './use-chat.js';

const refund = (item: string) => ({ name: 'refund', args: { item } });
const escalate = { name: 'escalate', args: { item: 'kettle' } };

test('an approval that is posted three times runs once', async ({ shop, mock }) => {
  await mock.reply({ call: refund('kettle') }, { text: 'Refunded.' });
  const tab = await shop.tab();
  await tab.sendMessage({ text: 'Refund it' });
  const other = await shop.tab();
  for (const { lastMessage } of [tab, other]) {
    expect(lastMessage?.parts.at(-1)).toMatchObject({
      state: 'approval-requested',
      title: 'Refund the kettle',
      input: { item: 'kettle' },
    });
  }
  const stale = await shop.tab();
  // The server must ignore the client's copy of the arguments.
  Object.assign(other.lastMessage?.parts.at(-1) ?? {}, { input: { item: 'house' } });
  await Promise.all([press(other, true), press(tab, true)]);
  expect(await (await shop.post('', shop.posted.at(-1))).text()).toContain('Refunded.');

  expect(shop.ran).toEqual(['refund kettle']);
  for (const each of [tab, other, await shop.tab()]) {
    expect(shown(each)).toEqual(['Refund it', '[refund output-available] Refunded.']);
  }
  await press(stale, false);
  expect(stale.error).toMatchObject({
    statusCode: 409,
    message: containing('already answered yes'),
  });
});

test('each question of a reply gets its own answer, and the model reads a reason', async ({
  shop,
  mock,
}) => {
  await mock.reply({ calls: [refund('kettle'), refund('mug')] }, { text: 'Only the mug.' });
  const tab = await shop.tab();
  await tab.sendMessage({ text: 'Refund both' });
  await press(tab, 'I found the lid', true);
  expect(shown(tab)[1]).toBe('[refund output-denied] [refund output-available] Only the mug.');
  expect([shop.ran, shop.posted.length]).toEqual([['refund mug'], 2]);
  expect((await mock.lastRequest()).body).toContain('I found the lid');
});

test('a typed yes that is retried refunds once, and accepts no offer that was not shown', async ({
  shop,
  mock,
}) => {
  await mock.reply({ call: refund('kettle') }, { call: refund('mug') }, { text: 'Anything else?' });
  const tab = await shop.tab();
  await tab.sendMessage({ text: 'Refund it' });
  const unaware = await shop.tab();
  shop.rulings.push(1);
  await tab.sendMessage({ text: 'Yes' });
  expect(shown(tab)[3]).toBe('[refund output-available] [refund approval-requested]');

  // The judge would agree again, if it were asked.
  shop.rulings.push(1);
  await (await shop.post('', shop.posted.at(-1))).text();
  await unaware.sendMessage({ text: 'Yes' });
  expect(shown(unaware)[3]).toBe('[refund output-denied] Anything else?');
  expect([shop.ran, shop.rulings]).toEqual([['refund kettle'], [1]]);
});

test('regenerating the answer to a yes refunds no second time', async ({ shop, mock }) => {
  const kettle = { call: refund('kettle') };
  await mock.reply(kettle, { text: 'Refunded.' }, kettle, { text: 'It was refunded.' });
  const tab = await shop.tab();
  await tab.sendMessage({ text: 'Refund it' });
  shop.rulings.push(1);
  await tab.sendMessage({ text: 'Yes' });
  shop.rulings.push(1);
  await tab.regenerate();
  expect(shown(tab)[3]).toBe('[refund output-denied] It was refunded.');
  expect(shop.ran).toEqual(['refund kettle']);
});

test('the judge reads an offer only if the client says that it was shown', async ({
  shop,
  mock,
}) => {
  shop.options = { judge: undefined };
  for (const [id, more, isShown] of [
    ['c1', {}, false],
    ['c2', { after: 1 }, true],
  ] as const) {
    await mock.reply({ text: 'A new one?' }, call('replace', { item: 'mug' }), { text: 'Right.' });
    await mock.decide(NO);
    await (await shop.post('', saying('It broke', { id }))).text();
    const message = userMessage('m2', 'Yes');
    await (await shop.post('', { id, message, ...more })).text();
    expect((await mock.report()).decisions.at(-1)?.body.includes('A new one?')).toBe(isShown);
  }
});

test('a question that an unclear reply leaves open still has a button that works', async ({
  shop,
  mock,
}) => {
  for (const id of ['live', 'reloaded']) {
    await mock.reply({ call: refund(id) }, { text: 'Was that a yes?' }, { text: 'Refunded.' });
    let tab = await shop.tab(id);
    await tab.sendMessage({ text: 'Refund it' });
    shop.rulings.push(0.5);
    await tab.sendMessage({ text: 'Hm' });
    if (id === 'reloaded') tab = await shop.tab(id);
    expect(shown(tab)[3]).toBe('Was that a yes? [refund approval-requested]');
    await press(tab, true);
    expect(shown(tab)[3]).toBe('Was that a yes? [refund output-available] Refunded.');
  }
  expect(shop.ran).toEqual(['refund live', 'refund reloaded']);
});

test("a call that waits for staff does not block the user's question, and no route answers it", async ({
  shop,
  mock,
}) => {
  const both = {
    stream: [{ text: 'Both.' }, { call: refund('kettle') }, { call: escalate }, 'stop'],
  };
  await mock.reply(both, { text: 'Refunded.' }, { text: 'Staff agreed.' });
  const tab = await shop.tab();
  await tab.sendMessage({ text: 'Help' });
  for (const each of [tab, await shop.tab()]) {
    expect(shown(each)[1]).toBe('Both. [escalate input-available] [refund approval-requested]');
    expect(each.lastMessage?.parts[2]).toMatchObject({ toolMetadata: { waitsFor: 'staff' } });
  }
  await press(tab, true);

  const [{ id = '' } = {}] = await shop.instances[0].pending({ approver: 'staff' });
  const parts = [{ state: 'approval-responded', approval: { id, approved: true, as: 'staff' } }];
  const messages = [{ id: 'a', role: 'assistant', parts }];
  const forged = await shop.post('', { id: 'c1', messages, as: 'staff' });
  expect([forged.status, await forged.text()]).toEqual([400, expect.stringContaining('staff')]);
  expect(shop.ran).toEqual(['refund kettle']);

  await (await shop.instances[0].answer('c1', id, true, { user: 'u1', as: 'staff' })).result;
  expect(shown(await shop.tab())[1]).toBe(
    'Both. [refund output-available] [escalate output-available] Refunded. Staff agreed.',
  );
});

test('a reload after an approval has the whole message', async ({ shop, mock }) => {
  const slow = { stream: [{ text: 'Re' }, { hold: 'rest' }, { text: 'funded.' }, 'stop'] };
  await mock.reply({ stream: [{ text: 'Sure.' }, { call: refund('kettle') }, 'stop'] }, slow);
  const gone = await shop.tab();
  await gone.sendMessage({ text: 'Refund it' });
  void press(gone, true);
  await until(gone, () => shown(gone)[1]?.endsWith('Re'));
  expect(gone.lastMessage?.metadata).toEqual({ turn: 2, status: 'running', after: 1 });

  const tab = await shop.tab();
  const resumed = tab.resumeStream();
  await until(tab, () => tab.status === 'streaming');
  await mock.release('rest');
  await resumed;
  expect(shown(tab)).toEqual(['Refund it', 'Sure. [refund output-available] Refunded.']);
});

test('a message that is refused still takes back a yes', async ({ shop, mock }) => {
  await mock.reply({ call: refund('kettle') }, { text: 'Not refunded.' });
  const gate = new Gate();
  const beforeTool = () => gate.pass().then(() => true);
  shop.options = { hooks: { beforeTool } };
  const tab = await shop.tab();
  await tab.sendMessage({ text: 'Refund it' });
  const pressed = press(tab, true);
  await gate.reached;
  const messages = [{ id: 'm9', role: 'user', parts: [{ type: 'data-no' }] }];
  expect((await shop.post('', { id: 'c1', messages })).status).toBe(400);
  gate.open();
  await pressed;
  expect([shown(tab)[1], shop.ran]).toEqual(['[refund output-denied] Not refunded.', []]);
});

test('if one of two answers is refused, the client gets an error and does not loop', async ({
  shop,
  mock,
}) => {
  await mock.reply({ calls: [refund('kettle'), refund('mug')] }, { text: 'Only the mug.' });
  const tab = await shop.tab();
  await tab.sendMessage({ text: 'Refund both' });
  const [{ id = '' } = {}] = await shop.instances[0].pending();
  await (await shop.instances[0].answer('c1', id, false, { user: 'u1' })).result;
  await press(tab, true, true);
  expect(tab.error?.message).toContain('already answered no');
  expect([shop.ran, shop.posted.length]).toEqual([['refund mug'], 2]);
});

test('a question that has lapsed has no button', async ({ shop, mock }) => {
  await mock.reply({ call: refund('kettle') });
  shop.options = { pendingTimeoutMs: 1 };
  await (await shop.tab()).sendMessage({ text: 'Refund it' });
  await expect.poll(async () => shown(await shop.tab())[1]).toBe('[refund output-denied]');
});

test('a tab cannot accept an offer that it missed, even after seeing a later turn', async ({
  shop,
  mock,
}) => {
  // This judge agrees to any offer that it is shown.
  const judge: DecisionModel = ({ text }) => ({
    'confirmed:replace': { probability: Number(text.includes('A new one?')) },
    'confirmed:refund': { probability: 0 },
  });
  shop.options = { judge };
  const [offer, replacing] = [{ text: 'A new one?' }, call('replace', { item: 'mug' })];
  const yes = async (tab: Chat<Message>) => {
    await mock.reply(replacing, { text: 'Right.' });
    await tab.sendMessage({ text: 'Yes' });
    return shown(tab).at(-1);
  };
  const denied = '[replace output-denied] Right.';

  await mock.reply({ text: 'Hello.' }, offer, { text: 'At nine.' });
  const tab = await shop.tab();
  await tab.sendMessage({ text: 'Hi' });
  await (await shop.tab()).sendMessage({ text: 'It broke' });
  await tab.sendMessage({ text: 'When do you open?' });
  expect(await yes(tab)).toBe(denied);
  // An edit removes the message that was sent without seeing the offer, which stays unseen.
  await mock.reply(replacing, { text: 'Right.' });
  await tab.sendMessage({ text: 'Yes', messageId: tab.messages[2]?.id }, { body: { after: 4 } });
  expect(shown(tab).at(-1)).toBe(denied);

  await mock.reply({ call: refund('kettle') }, offer, { text: 'Refunded.' });
  const presser = await shop.tab('c2');
  await presser.sendMessage({ text: 'Refund it' });
  await shop.instances[0].trigger('c2', 'The mug is back in stock', { user: 'u1' });
  await expect.poll(async () => shown(await shop.tab('c2'))[1]).toContain('A new one?');
  await press(presser, true);
  expect(await yes(presser)).toBe(denied);
  expect(shop.ran).toEqual(['refund kettle']);

  await mock.reply(offer);
  await tab.sendMessage({ text: 'What can you do?' });
  expect(await yes(tab)).toBe('[replace output-available] Right.');
});

test('an answer whose turn was regenerated in another tab ends in an error, not a loop', async ({
  shop,
  mock,
}) => {
  await mock.reply({ call: refund('kettle') }, { text: 'Refunded.' }, { text: 'Hello.' });
  const tab = await shop.tab();
  await tab.sendMessage({ text: 'Refund it' });
  const stale = await shop.tab();
  await press(tab, true);
  await tab.regenerate();
  await press(stale, true);
  expect(stale.error?.message).toContain('load it again');
  expect(stale.lastMessage?.metadata?.after).toBe(1);
  expect([shop.ran, shop.posted.length]).toEqual([['refund kettle'], 4]);
});

test("only the approver's own stop ends a call that they have allowed", async ({ shop, mock }) => {
  const [chats, user] = [shop.instances[0], 'u1'];
  for (const id of ['user', 'staff']) {
    const gate = new Gate();
    let isAnswered = false;
    const beforeTool = () => !isAnswered || gate.pass().then(() => true);
    shop.options = { hooks: { beforeTool } };
    await mock.reply(call('escalate', { item: id }), { text: 'Asked.' });
    await (await shop.tab(id)).sendMessage({ text: 'Help' });
    isAnswered = true;
    const [question] = await chats.pending({ id, user });
    const turn = await chats.answer(id, question?.id ?? '', true, { user, as: 'staff' });
    await gate.reached;
    if (id === 'staff') await turn.cancel();
    else {
      await mock.reply({ text: 'Staff agreed.' });
      for (const stop of [{}, { turn: 2 }]) await shop.post(`/${id}/stop`, stop);
      // Posts are handled in order, so the stops have been handled once this returns.
      await chats.follow(id, { user });
      gate.open();
    }
    expect((await turn.result).status).toBe(id === 'staff' ? 'cancelled' : 'done');
  }
  expect(shop.ran).toEqual(['escalate user']);
});

test('a correction that overtakes a yes still takes it back', async ({ shop, mock }) => {
  const post = async (id: string, messages: unknown[]) =>
    (await shop.post('', { id, messages })).text();

  const replacing = call('replace', { item: 'mug' });
  await mock.reply({ text: 'A new one?' }, { text: 'I will wait.' }, replacing, { text: 'Right.' });
  const typist = await shop.tab('typed');
  await typist.sendMessage({ text: 'It broke' });
  const yes = [...typist.messages, userMessage('m2', 'Yes')];
  await post('typed', [...yes, userMessage('m3', 'No, wait')]);
  shop.rulings.push(1);
  expect(await post('typed', yes)).toContain('tool-output-denied');

  await mock.reply({ call: refund('kettle') }, { text: 'Was that a no?' }, { text: 'Right.' });
  shop.rulings.length = 0;
  const presser = await shop.tab('pressed');
  await presser.sendMessage({ text: 'Refund it' });
  const pressed = structuredClone(presser.messages);
  const part = pressed.at(-1)?.parts.at(-1) as { approval: object };
  Object.assign(part, {
    state: 'approval-responded',
    approval: { ...part.approval, approved: true },
  });
  // The judge is unsure, so the question stays open.
  shop.rulings.push(0.5);
  await post('pressed', [...pressed, userMessage('m3', 'Wait')]);
  expect(await post('pressed', pressed)).toContain('tool-output-denied');
  expect(shop.ran).toEqual([]);
});
