// A double click or a held key does one thing, even if another button takes the place of the first.

import { expect, test } from './fixtures.js';
import { note } from './samples.js';
import {
  approval,
  box,
  button,
  cards,
  enterKey,
  expectAnswer,
  log,
  messages,
  regenerate,
  say,
  versions,
} from './visitor.js';

test.beforeEach(async ({ page, pageUrl, mock }) => {
  await page.goto(pageUrl);
  await enterKey(page, mock.url);
});

test('a click meant for one question does not answer the next, and both outlast reloads', async ({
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

  // A new question's buttons are disabled for a moment, which the paused clock prolongs.
  await page.clock.pauseAt((await page.evaluate(() => Date.now())) + 60_000);
  await button(page, 'Allow').click();
  await expect(async () => {
    await page.clock.runFor(20);
    expect(await approval(page).allInnerTexts()).toEqual([expect.stringContaining('+map')]);
  }).toPass({ intervals: [20] });
  await button(page, 'Allow').click({ force: true });
  await page.keyboard.press('Enter');
  await page.clock.resume();
  // However slow a double click is, its second click answers nothing.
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
