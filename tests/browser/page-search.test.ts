import type { Page } from '@playwright/test';
import { expect, test } from './fixtures.js';
import { history, importBytes } from './histories.js';
import {
  button,
  enterKey,
  expectAccessible,
  expectAnswer,
  list,
  log,
  pick,
  say,
} from './visitor.js';

const nav = (page: Page) => page.getByRole('navigation');

async function search(page: Page, words: string, titles: string[]) {
  await page.getByRole('searchbox').fill(words);
  await expect(nav(page).locator('search')).toHaveText(`${titles.length || 'None'} found`);
  await expect(list(page)).toHaveText(titles);
}

test.beforeEach(({ page, pageUrl }) => page.goto(pageUrl));

test('conversations are found by title and by text, including text just added', async ({
  page,
  mock,
}) => {
  await mock.reply({ text: 'Take the ferry' });
  await enterKey(page, mock.url);
  await importBytes(
    page,
    history([['What to cook?', 'Try a Crème brûlée (a+b), or 寿司.']], 1),
    'Dinner',
  );
  await expectAnswer(page, 'Crème');
  await importBytes(
    page,
    history([['Where to go?', 'To Porto, for dinner.']], Date.UTC(2020, 4, 17, 12)),
    'Trip',
  );
  await expectAnswer(page, 'Porto');
  await expect(nav(page).locator('time').first()).toHaveText('May 17, 2020');

  await search(page, 'DINNER', ['Trip', 'Dinner']);
  await search(page, 'creme brulee', ['Dinner']);
  await expect(nav(page).locator('mark')).toHaveText('Crème brûlée');
  await search(page, '(a+b) 寿司 dinner cook', ['Dinner']);
  await search(page, 'turn_start', []);
  await search(page, 'ferry', []);
  await say(page, 'How?');
  await expectAnswer(page, 'ferry');
  await search(page, 'ferry', ['Trip']);
});

test('a phone shows a long title, and the list comes fifty at a time', async ({ page }) => {
  const title = (n: number) => `A plan for the third week of the trip, number ${n}`;
  const buffer = (n: number) => Buffer.from(history([['Q', `Answer ${n}.`]], n + 1));
  await pick(
    page,
    'Import',
    Array.from({ length: 52 }, (_, n) => ({
      name: `${title(n)}.jsonl`,
      mimeType: 'text/plain',
      buffer: buffer(n),
    })),
  );
  await page.setViewportSize({ width: 360, height: 700 });
  await button(page, 'Conversations').click();
  await expect(list(page)).toHaveCount(50);
  await button(page, 'Show more').click();
  await expect(list(page)).toHaveCount(52);
  await search(page, 'answer 0. number', [50, 40, 30, 20, 10, 0].map(title));
  const isWhole = (link: Element) =>
    link.scrollWidth <= link.clientWidth && link.scrollHeight <= link.clientHeight;
  expect(await list(page).first().evaluate(isWhole)).toBe(true);
  await expectAccessible(page);
  await list(page).last().click();
  await expect(log(page)).toContainText('Answer 0.');
});
