import { call, expect, hangAfter, test } from './fixtures.js';
import { box, button, enterKey, expectAnswer, log, messages, saved, say } from './visitor.js';

test.beforeEach(async ({ page, pageUrl, mock }) => {
  await page.goto(pageUrl);
  await enterKey(page, mock.url);
});

test('regenerate and edit replace what came after', async ({ page, mock }) => {
  await mock.reply({ text: 'Red' }, { text: 'Pear' }, { text: 'Plum' }, { text: 'Seven' });
  await say(page, 'A colour');
  await expectAnswer(page, 'Red');
  await say(page, 'A fruit');
  await expectAnswer(page, 'Pear');
  await button(page, 'Regenerate with flash').click();
  await expect(messages(page)).toHaveText(['A colour', 'Red', 'A fruit', 'Plum']);

  await button(page, 'Edit').first().click();
  await page.getByLabel('Edited text').fill('A number');
  await page.keyboard.press('Enter');
  await expect(messages(page)).toHaveText(['A number', 'Seven']);
  expect((await mock.lastRequest()).json.contents).toHaveLength(1);
  await expect(box(page)).toBeFocused();
});

test('a long answer is followed to its end, also when regenerated', async ({ page, mock }) => {
  const long = (end: string) => ({ text: `${'More.\n\n'.repeat(60)}${end}` });
  await mock.reply(long('One'), long('Two'), long('Three'));
  await say(page, 'A story');
  await expectAnswer(page, 'One');
  await say(page, 'Another');
  await expect(log(page).getByText('Two')).toBeInViewport();
  await button(page, 'Regenerate with flash').click();
  await expect(log(page).getByText('Three')).toBeInViewport();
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

test('Regenerate names the model that it will use', async ({ page, mock }) => {
  await mock.reply({ text: 'Deep' }, { text: 'Deeper' });
  const menu = page.getByLabel('Model for the next turn');
  await menu.selectOption('gemini-pro-latest');
  await say(page, 'One');
  await expect(button(page, 'Regenerate with flash')).toBeVisible();
  await menu.selectOption('gemini-pro-latest');
  await button(page, 'Regenerate with pro').click();
  await expectAnswer(page, 'Deeper');
  expect((await mock.lastRequest()).model).toBe('gemini-pro-latest');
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
  const approval = page.getByRole('region', { name: 'Approval' });
  await expect(approval.getByRole('insertion')).toHaveText(['+hat', '+map']);
  await button(page, 'Allow').click();
  await expect(approval.getByRole('deletion')).toHaveText(['-map']);
  await expect(approval.getByRole('insertion')).toHaveText(['+rope']);
  await button(page, 'Deny').click();
  await expectAnswer(page, 'Left as it was');
  await expect(page.getByRole('figure')).toHaveText([/Done/, /Refused/, /hat\smap/]);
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
  await page.getByRole('dialog').getByRole('button', { name: 'Clear' }).click();
  await expect(log(page)).toBeEmpty();
  await expect(button(page, 'Context 0%')).toBeVisible();
  await expect.poll(() => saved(page)).not.toMatch(/long start|secret/);
  await expect(page.getByRole('navigation').getByRole('link')).toHaveCount(0);
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain('long start');
});
