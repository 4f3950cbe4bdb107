// Edit, Regenerate, Retry and Continue, and the versions of an answer that they leave.

import { call, expect, hangAfter, test } from './fixtures.js';
import { note, REFUSED } from './samples.js';
import {
  approval,
  box,
  button,
  cards,
  enterKey,
  expectAccessible,
  expectAnswer,
  list,
  log,
  messages,
  regenerate,
  saved,
  say,
  versions,
} from './visitor.js';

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

test('a regenerate that fails or is stopped leaves the old answer, and versions are kept', async ({
  page,
  mock,
}) => {
  await mock.reply({ text: 'Pear' }, REFUSED, hangAfter('Pl'), { text: 'Fig' }, { text: 'Green' });
  await say(page, 'A fruit');
  await expectAnswer(page, 'Pear');
  await regenerate(page).dblclick();
  await expect(page.getByRole('alert')).toContainText(/earlier one stands.*No such key/s);
  await expect.poll(() => saved(page)).toContain('"shown"');
  await page.reload();
  await expect(messages(page)).toHaveText(['A fruit', 'Pear']);
  await expect(versions(page)).toBeHidden();

  await regenerate(page).click();
  await expect(messages(page)).toHaveText(['A fruit', 'Pl']);
  await button(page, 'Stop').click();
  await expect(messages(page)).toHaveText(['A fruit', 'Pear']);
  await regenerate(page).click();
  await expect(versions(page)).toHaveText('3 of 3');
  await expectAccessible(page);

  await button(page, 'Previous version').click();
  await expect(versions(page)).toHaveText('2 of 3');
  await page.keyboard.press('Enter');
  await expect(versions(page)).toHaveText('1 of 3');
  await expect.poll(async () => (await saved(page)).match(/"shown"/g)).toHaveLength(4);
  await page.reload();
  await expect(versions(page)).toHaveText('1 of 3');
  await say(page, 'Its colour');
  await expectAnswer(page, 'Green');
  expect((await mock.lastRequest()).body).toContain('Pear');
  expect((await mock.lastRequest()).body).not.toContain('Fig');

  await button(page, 'Next version').click();
  await expect(messages(page)).toHaveText(['A fruit', 'Pl']);
  await button(page, 'Previous version').click();
  await expect(messages(page)).toHaveText(['A fruit', 'Pear', 'Its colour', 'Green']);
});

test('an answer whose question was withdrawn can be regenerated', async ({ page, mock }) => {
  await mock.reply({ text: 'No need' }, { call: note('a.md', 'hat') }, { text: 'Third' });
  await say(page, 'Pack');
  await regenerate(page).click();
  await expect(approval(page)).toBeVisible();
  await expect(regenerate(page)).toBeHidden();
  await button(page, 'Previous version').click();
  await expect(versions(page)).toHaveText('1 of 2');
  await button(page, 'Next version').click();
  await expect(cards(page)).toHaveText([/Refused/]);
  await regenerate(page).click();
  await expect(messages(page)).toHaveText(['Pack', 'Third']);
});

test('an unsent edit outlasts a reload and a change of conversation, until it is cancelled', async ({
  page,
  mock,
}) => {
  const editor = page.getByLabel('Edited text');
  await mock.reply({ text: 'Pear' }, { text: 'Leek' });
  await say(page, 'A fruit');
  await expectAnswer(page, 'Pear');
  await button(page, 'Edit').click();
  await editor.fill('A vegetable');
  await page.reload();
  await expect(editor).toHaveValue('A vegetable');
  await button(page, 'New conversation').click();
  await list(page).click();
  await button(page, 'Resend').click();
  await expect(messages(page)).toHaveText(['A vegetable', 'Leek']);

  await button(page, 'Previous version').click();
  await expect(messages(page)).toHaveText(['A fruit', 'Pear']);
  await button(page, 'Edit').click();
  await editor.fill('A nut');
  await button(page, 'Cancel').click();
  await page.reload();
  await expect(messages(page)).toHaveCount(2);
});

test('an approved note and its call stay through Retry and Regenerate', async ({ page, mock }) => {
  const read = call('read_note', { name: 'a.md' });
  await mock.reply({ call: note('a.md', 'hat') }, REFUSED, { text: 'Noted' }, read, {
    text: 'Read',
  });
  await say(page, 'Pack');
  await button(page, 'Allow').click();
  await button(page, 'Retry').dblclick();
  await expectAnswer(page, 'Noted');
  await expect(log(page)).not.toContainText('No such key');
  await expect(cards(page)).toHaveText([/write_note.*Done/s]);

  await regenerate(page).click();
  await expectAnswer(page, 'Read');
  await page.reload();
  await expect(log(page)).toContainText('was not undone');
  await expect(cards(page)).toHaveText([/write_note.*Done/s, /read_note.*Result.*hat/s]);
});

test('Continue finishes a regenerated answer that a reload cut off', async ({ page, mock }) => {
  await mock.reply({ text: 'Short' }, hangAfter('Once upon'), { text: 'a time' });
  await say(page, 'A story');
  await regenerate(page).click();
  await expect.poll(() => saved(page)).toContain('Once upon');
  await page.reload();
  await expect(versions(page)).toHaveText('2 of 2');
  await button(page, 'Continue').dblclick();
  await expectAnswer(page, 'a time');
  await expect(messages(page)).toHaveText(['A story', 'Once upon', 'a time']);
  await expect(log(page)).not.toContainText('cut off');
});
