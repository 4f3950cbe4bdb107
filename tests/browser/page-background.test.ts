// A conversation goes on when the visitor opens another.

import type { Page } from '@playwright/test';
import { call, expect, hangAfter, test } from './fixtures.js';
import {
  box,
  button,
  clickInList,
  confirm,
  enterKey,
  expectAccessible,
  expectAnswer,
  leases,
  list,
  log,
  messages,
  pick,
  say,
} from './visitor.js';

async function leave(page: Page) {
  await button(page, 'New conversation').click();
  await expect(button(page, 'What time is it where I am?')).toBeVisible();
}

test.beforeEach(async ({ page, pageUrl, mock }) => {
  await page.goto(pageUrl);
  await enterKey(page, mock.url);
});

test('an answer goes on in the background, and its conversation closes when it ends', async ({
  page,
  mock,
}) => {
  await mock.reply({
    stream: [
      { text: 'Once' },
      { hold: 'a' },
      { text: ' upon' },
      { hold: 'b' },
      { text: ' a time' },
      'stop',
    ],
  });
  await say(page, 'A story');
  await expect(log(page)).toContainText('Once');
  await leave(page);
  await expect(list(page)).toHaveText(['Answering A story']);
  await list(page).click();
  await expect(button(page, 'Stop')).toBeVisible();
  await mock.release('a');
  await expect(log(page)).toContainText('Once upon');

  await leave(page);
  expect(await leases(page)).toBe(2);
  await mock.release('b');
  await expect.poll(() => leases(page)).toBe(1);
  await expect(list(page)).toHaveText(['A story']);
  await list(page).click();
  await expect(messages(page)).toHaveText(['A story', 'Once upon a time']);
});

test('a conversation left with a question closes, and the list marks it through a reload', async ({
  page,
  mock,
}) => {
  await mock.reply(call('write_note', { name: 'bag.md', text: 'hat' }), { text: 'Noted' });
  await say(page, 'Pack');
  await expect(button(page, 'Allow')).toBeVisible();
  await leave(page);
  await expect(list(page)).toHaveText(['Needs you Pack']);
  await expect.poll(() => leases(page)).toBe(1);
  await page.reload();
  await expect(list(page)).toHaveText(['Needs you Pack']);
  await expectAccessible(page);
  await list(page).click();
  await button(page, 'Allow').click();
  await expectAnswer(page, 'Noted');
  await leave(page);
  await expect(list(page)).toHaveText(['Pack']);
});

test('a conversation is deleted while it answers', async ({ page, mock }) => {
  await mock.reply(hangAfter('Once upon'));
  await say(page, 'A story');
  await expect(log(page)).toContainText('Once upon');
  await clickInList(page, 'A story', 'Delete');
  await confirm(page, 'Delete');
  await mock.waitFor('disconnects', 1);
  await expect(list(page)).toHaveCount(0);
});

test('each conversation keeps its own draft', async ({ page }) => {
  await box(page).fill('Half a thought');
  const buffer = Buffer.from('%PDF-');
  await pick(page, 'Attach files', { name: 'a.pdf', mimeType: 'application/pdf', buffer });
  await leave(page);
  await expect(box(page)).toHaveValue('');
  await box(page).fill('Another');
  await page.goBack();
  await expect(box(page)).toHaveValue('Half a thought');
  await expect(button(page, 'Remove a.pdf')).toBeVisible();
});
