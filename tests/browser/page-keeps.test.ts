// What the page must not lose or misreport, with double clicks and reloads on the way.

import { readFile } from 'node:fs/promises';
import type { Page } from '@playwright/test';
import { call, expect, hangAfter, test } from './fixtures.js';
import {
  approval,
  box,
  button,
  enterKey,
  expectAccessible,
  expectAnswer,
  list,
  log,
  messages,
  onSaved,
  pick,
  saved,
  say,
  versions,
} from './visitor.js';

const REFUSED = { apiError: { status: 401, message: 'No such key' } };
const note = (name: string, text: string) => ({ name: 'write_note', args: { name, text } });
const regenerate = (page: Page) => page.getByRole('button', { name: /^Regenerate/ });
const cards = (page: Page) => page.getByRole('figure');

test.beforeEach(async ({ page, pageUrl, mock }) => {
  await page.goto(pageUrl);
  await enterKey(page, mock.url);
});

test('a second question takes no click that was meant for the first, and both outlast reloads', async ({
  page,
  mock,
}) => {
  await mock.reply({ calls: [note('a.md', 'hat'), note('b.md', 'map')] }, { text: 'One is kept' });
  await page.clock.install();
  await say(page, 'Pack');
  await expect(approval(page)).toContainText('+hat');
  await page.reload();
  await expect(cards(page)).toHaveText([/Pending/, /Pending/]);
  await expect(button(page, 'Allow')).toBeEnabled();

  await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 60_000);
  await button(page, 'Allow').click();
  await expect(async () => {
    await page.clock.runFor(20);
    expect(await approval(page).allInnerTexts()).toEqual([expect.stringContaining('+map')]);
  }).toPass({ intervals: [20] });
  await button(page, 'Allow').click({ force: true });
  await page.keyboard.press('Enter');
  await page.clock.resume();
  // However slow a double click is, its second half is no answer.
  await button(page, 'Allow').hover();
  await expect(button(page, 'Allow')).toBeEnabled();
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await expect(cards(page)).toHaveText([/Done/, /Pending/]);

  await page.reload();
  await expect(approval(page)).toContainText('+map');
  await button(page, 'Deny').dblclick();
  await expectAnswer(page, 'One is kept');
  await expect(cards(page)).toHaveText([/Done/, /Refused/]);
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

test('a double click sends once, and regenerates the third turn once', async ({ page, mock }) => {
  await mock.reply(...['A1', 'A2', 'A3', 'New'].map((text) => ({ text })));
  for (const turn of [1, 2, 3]) {
    await box(page).fill(`Q${turn}`);
    await button(page, 'Send').dblclick({ delay: 30 });
    await expectAnswer(page, `A${turn}`);
  }
  await regenerate(page).dblclick();
  await expectAnswer(page, 'New');
  await page.reload();
  await expect(messages(page)).toHaveText(['Q1', 'A1', 'Q2', 'A2', 'Q3', 'New']);
  await expect(versions(page)).toHaveText('2 of 2');
});

test('a key that is held does one thing, wherever the focus goes', async ({ page, mock }) => {
  async function hold(key: string) {
    for (let press = 0; press < 4; press++) await page.keyboard.down(key);
    await page.keyboard.up(key);
  }
  const story = [{ text: 'Once' }, { hold: 'rest' }, { text: ' more' }, 'stop'];
  await mock.reply({ calls: [note('a.md', 'hat'), note('b.md', 'map')] }, { stream: story });
  await say(page, 'Pack');
  await box(page).fill('Half a thought');
  for (const line of ['+hat', '+map']) {
    await expect(approval(page)).toContainText(line);
    await expect(button(page, 'Allow')).toBeEnabled();
    await button(page, 'Allow').focus();
    await hold('Enter');
  }
  await expect(log(page)).toContainText('Once');
  await button(page, 'Edit').focus();
  await hold('Enter');
  await expect(page.getByLabel('Edited text')).toHaveValue('Pack');
  await hold('Escape');
  await mock.release('rest');
  await expectAnswer(page, 'Once more');
  await expect(box(page)).toHaveValue('Half a thought');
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

test('an edit outlasts a reload and a look elsewhere, until it is sent or cancelled', async ({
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

test('an answer that a reload cut off goes on, also a regenerated one', async ({ page, mock }) => {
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

test('settings that are saved in mid-answer wait for its end', async ({ page, mock }) => {
  const story = [{ text: 'Once upon' }, { hold: 'rest' }, { text: ' a time' }, 'stop'];
  await mock.reply({ stream: story }, { text: 'The end' });
  await say(page, 'A story');
  await expect(log(page)).toContainText('Once upon');
  await enterKey(page, mock.url, { key: 'new-key' });
  await expect(page.getByRole('status')).toContainText('new settings apply once');
  await box(page).fill('Go on');
  await button(page, 'Interrupt and send').click();
  await expect(page.getByRole('alert')).toContainText('Wait for it, or stop it');

  await mock.release('rest');
  await expectAnswer(page, 'Once upon a time');
  await expect(async () => {
    await button(page, 'Send').click({ timeout: 1000 });
    await expect(box(page)).toHaveValue('', { timeout: 1000 });
  }).toPass();
  await expect(messages(page)).toHaveText(['A story', 'Once upon a time', 'Go on', 'The end']);
  expect((await mock.lastRequest()).headers['x-goog-api-key']).toBe('new-key');
});

test('an import keeps its title and kind, has no open question, and tells of a cut', async ({
  page,
}) => {
  await button(page, 'Offline demo').click();
  await button(page, 'Is there a table for two at 7?').click();
  await button(page, 'Hmm, maybe').click();
  await expect(approval(page)).toBeVisible();
  await expect.poll(() => saved(page)).toContain('"waiting"');
  const downloading = page.waitForEvent('download');
  await onSaved(page, 'Is there a table', 'Export');
  const whole = await readFile(await (await downloading).path(), 'utf8');
  const lines = whole.split(/(?<=\n)/);
  const firstTurn = lines.slice(0, lines.findIndex((line) => line.includes('turn_end')) + 1);
  const unlabelled = ['{"format":"turnkeep","version":2}\n', ...lines.slice(1)].join('');

  for (const [name, text, title, isCut] of [
    ['Is there_ (1).jsonl', whole, 'Is there a table for two at 7?', false],
    ['a.jsonl', firstTurn.join(''), 'Is there a table for two at 7?', true],
    ['Old.demo (2).jsonl', unlabelled.slice(0, -20), 'Old', true],
  ] as const) {
    const before = page.url();
    await pick(page, 'Import', { name, mimeType: 'text/plain', buffer: Buffer.from(text) });
    await expect(page).not.toHaveURL(before);
    await expect(page.getByRole('heading', { level: 1 })).toHaveText(title);
    await expect(log(page)).toContainText('Shall I book it?');
    await expect(page.getByText('The model and the judge are scripted')).toBeVisible();
    await expect(page.getByText('is cut off, so')).toHaveCount(Number(isCut));
    await expect(approval(page)).toBeHidden();
  }
  await expect(list(page)).toHaveCount(4);
});
