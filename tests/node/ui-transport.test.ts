// `chatTransport`, with the AI SDK's client.

import type { Chat } from 'turnkeep';
import { chatTransport, toUIMessages } from 'turnkeep/ui';
import { call, expect, Gate, hangAfter, test } from './fixtures.js';
import { client, judgeWith, press, shopTools, shown, until } from './use-chat.js';

const tabOn = (chat: Chat) => client(chatTransport(chat), toUIMessages(chat.transcript()));

test('a chat in the page is stopped, edited and regenerated', async ({ open, mock }) => {
  await mock.reply({ text: 'A' }, hangAfter('B'), { text: 'C' }, { text: 'D' });
  const chat = await open();
  // A message that was sent without `useChat` has no id.
  await chat.send('one').result;
  const tab = tabOn(chat);
  void tab.sendMessage({ text: 'two' });
  await until(tab, () => shown(tab)[3] === 'B');
  await tab.stop();
  await chat.waitForIdle();
  expect(chat.transcript().at(-1)).toMatchObject({ text: 'B', status: 'cancelled' });

  await tab.sendMessage({ text: 'uno', messageId: tab.messages[0]?.id });
  await tab.regenerate();
  for (const each of [tab, tabOn(chat)]) expect(shown(each)).toEqual(['uno', 'D']);
});

test('a question in the page is answered by button and by typing', async ({ open, mock }) => {
  const refund = (item: string) => call('refund', { item });
  await mock.reply(refund('kettle'), refund('mug'), { text: 'Both.' });
  const [ran, rulings]: [string[], number[]] = [[], []];
  const tab = tabOn(await open({ tools: shopTools(ran), judge: judgeWith(rulings) }));
  await tab.sendMessage({ text: 'Refund them' });
  await press(tab, true);
  rulings.push(1);
  await tab.sendMessage({ text: 'Yes' });
  expect([ran, shown(tab)[3]]).toEqual([
    ['refund kettle', 'refund mug'],
    '[refund output-available] Both.',
  ]);
});

test('a message that the transport cannot read takes back a yes', async ({ open, mock }) => {
  await mock.reply(call('refund', { item: 'kettle' }), { text: 'Not refunded.' });
  const gate = new Gate();
  const beforeTool = () => gate.pass().then(() => true);
  const ran: string[] = [];
  const chat = await open({ tools: shopTools(ran), judge: judgeWith([]), hooks: { beforeTool } });
  const [tab, other] = [tabOn(chat), tabOn(chat)];
  await tab.sendMessage({ text: 'Refund it' });
  const pressed = press(tab, true);
  await gate.reached;
  await other.sendMessage({ text: 'No', files: [{ type: 'file', mediaType: '', url: 'blob:x' }] });
  gate.open();
  await pressed;
  expect([other.status, ran]).toEqual(['error', []]);
});
