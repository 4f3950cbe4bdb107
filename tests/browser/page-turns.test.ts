// What the visitor can do with a turn: stop it, choose its model, approve its calls or compact.

import { openChat } from 'turnkeep';
import { call, expect, hangAfter, test } from './fixtures.js';
import { importBytes } from './histories.js';
import { note, REFUSED } from './samples.js';
import {
  approval,
  box,
  button,
  cards,
  confirm,
  enterKey,
  expectAnswer,
  list,
  log,
  messages,
  saved,
  say,
} from './visitor.js';

test.beforeEach(async ({ page, pageUrl, mock }) => {
  await page.goto(pageUrl);
  await enterKey(page, mock.url);
});

test('a message interrupts the answer, and Escape stops one', async ({ page, mock }) => {
  await mock.reply(hangAfter('Once upon'), hangAfter('Roses are'));
  await say(page, 'A story');
  await expect(log(page)).toContainText('Once upon');
  await box(page).fill('No, a poem');
  await button(page, 'Interrupt and send').click();
  await expect(messages(page)).toHaveText(['A story', 'Once upon', 'No, a poem', 'Roses are']);
  await page.keyboard.press('Escape');
  await mock.waitFor('disconnects', 2);
  await expect(page.getByText('Stopped')).toHaveCount(2);
});

test('the model and thinking level hold for one turn', async ({ page, mock }) => {
  await mock.reply({ text: 'Deep' }, { text: 'Plain' });
  await page.getByLabel('Model for the next turn').selectOption('gemini-pro-latest');
  await page.getByLabel('Thinking for the next turn').selectOption('high');
  await say(page, 'One');
  await expectAnswer(page, 'Deep');
  await expect(page.getByLabel('Model for the next turn')).toHaveValue('');
  await say(page, 'Two');
  await expectAnswer(page, 'Plain');
  const { requests } = await mock.report();
  expect(requests.map(({ model, body }) => [model, /"high"/i.test(body)])).toEqual([
    ['gemini-pro-latest', true],
    ['gemini-flash-latest', false],
  ]);
});

test('a retry counts down, and can be stopped', async ({ page, mock }) => {
  const details = [{ '@type': 'type.googleapis.com/google.rpc.RetryInfo', retryDelay: '60s' }];
  const error = { code: 429, status: 'RESOURCE_EXHAUSTED', message: 'Slow down', details };
  await mock.reply({ error: { status: 429, body: { error } } });
  await say(page, 'Hi');
  await expect(page.getByRole('status')).toContainText(/Trying again in \d+ s/);
  await expect(page.getByRole('timer')).not.toHaveText(await page.getByRole('timer').innerText());
  await button(page, 'Stop').click();
  await expect(page.getByRole('status')).toBeEmpty();
});

test('an approval shows the diff, and only Allow makes the change', async ({ page, mock }) => {
  const write = (text: string) => call('write_note', { name: 'bag.md', text });
  const read = call('read_note', { name: 'bag.md' });
  await mock.reply(write('hat\nmap\n'), write('hat\nrope\n'), read, { text: 'Left as it was' });
  await say(page, 'Pack');
  await expect(approval(page).getByRole('insertion')).toHaveText(['+hat', '+map']);
  await button(page, 'Allow').click();
  await expect(approval(page).getByRole('deletion')).toHaveText(['-map']);
  await expect(approval(page).getByRole('insertion')).toHaveText(['+rope']);
  await button(page, 'Deny').click();
  await expectAnswer(page, 'Left as it was');
  await expect(cards(page)).toHaveText([/Done/, /Refused/, /hat\smap/]);
});

test('the context can be compacted, then cleared', async ({ page, mock }) => {
  const usage = { prompt: 64_000, output: 1 };
  await mock.reply(call('write_note', { name: 'a', text: 'secret' }));
  await mock.reply({ text: 'First' }, { text: 'Second', usage }, { text: 'The gist' });
  await say(page, 'A long start. '.repeat(100));
  await button(page, 'Allow').click();
  await expectAnswer(page, 'First');
  await say(page, 'More');
  await button(page, 'Context 50%').click();
  await button(page, 'Compact').click();
  await expect(log(page)).toContainText('Older turns were summarised');

  await button(page, 'Clear').click();
  await confirm(page, 'Clear');
  await expect(log(page)).toBeEmpty();
  await expect(button(page, 'Context 0%')).toBeVisible();
  await expect.poll(() => saved(page)).not.toMatch(/long start|secret/);
  await expect(list(page)).toHaveCount(0);
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain('long start');
});

test('a compaction that fails says why, and one that hangs is stopped', async ({ page, mock }) => {
  await mock.reply({ text: 'First' }, { text: 'Second' }, REFUSED);
  await mock.reply({ text: 'Never', hangHeaders: true }, { text: 'Third' });
  await say(page, 'A long start. '.repeat(100));
  await expectAnswer(page, 'First');
  await say(page, 'More');
  await expectAnswer(page, 'Second');
  await page.getByRole('button', { name: /^Context/ }).click();
  await button(page, 'Compact').click();
  await expect(page.getByRole('alert')).toContainText('No such key');

  await button(page, 'Compact').dblclick();
  await mock.waitFor('requests', 4);
  await expect(page.getByRole('status')).toContainText('Summarising');
  await button(page, 'Stop').click();
  await expect(page.getByRole('status')).toBeEmpty();
  await say(page, 'Go on');
  await expectAnswer(page, 'Third');
});

test('a chosen model lasts through an error, a reload and an approval', async ({ page, mock }) => {
  await mock.reply(REFUSED, { call: note('a.md', 'hat') }, { text: 'Noted' }, { text: 'Plain' });
  await page.getByLabel('Model for the next turn').selectOption('gemini-pro-latest');
  await say(page, 'Pack');
  await expectAnswer(page, 'No such key');
  await page.reload();
  await button(page, 'Retry').click();
  await button(page, 'Allow').click();
  await expectAnswer(page, 'Noted');
  await expect(page.getByLabel('Model for the next turn')).toHaveValue('');
  await say(page, 'Thanks');
  await expectAnswer(page, 'Plain');
  const models = (await mock.report()).requests.map(({ model }) => model.split('-')[1]);
  expect(models).toEqual(['pro', 'pro', 'pro', 'flash']);
});

test('a call that was cut off is settled, and the model is told', async ({ page, mock }) => {
  await mock.reply(call('pay'), { text: 'It is paid' }, { text: 'Good' });
  let cutOff = new Uint8Array();
  const chat = await openChat({
    apiKey: 'test-key',
    baseUrl: mock.url,
    tools: {
      pay: {
        description: 'Pays',
        run(_, { chat }) {
          cutOff = chat.historyBytes();
        },
      },
    },
  });
  await chat.send('Pay').result;
  await chat.close();

  await importBytes(page, cutOff);
  await expect(cards(page)).toContainText('Outcome unknown');
  await button(page, 'It did').click();
  await expect(cards(page)).toContainText('Done');
  await expect(button(page, 'It did')).toBeHidden();
  await say(page, 'And?');
  await expectAnswer(page, 'Good');
  expect((await mock.lastRequest()).body).toContain('it took effect');
});
