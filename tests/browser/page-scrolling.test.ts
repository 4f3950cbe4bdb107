// The page follows an answer as it grows, unless the visitor has scrolled away.

import { expect, test } from './fixtures.js';
import { history, importBytes } from './histories.js';
import { button, enterKey, expectAnswer, log, say } from './visitor.js';

const longHistory = (turns: number) =>
  history(Array.from({ length: turns }, (_, at) => [`Question ${at + 1}`, `**Answer** ${at + 1}`]));

test.beforeEach(async ({ page, pageUrl, mock }) => {
  await page.goto(pageUrl);
  await enterKey(page, mock.url);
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

test('among 2,000 messages, streaming keeps the scroll position and redraws no other entry', async ({
  page,
  mock,
}) => {
  const lines = (word: string) => ({ text: `${'More.\n\n'.repeat(40)}${word}\n\n` });
  await mock.reply({ stream: [lines('Middle'), { hold: 'rest' }, lines('Finish'), 'stop'] });
  await importBytes(page, longHistory(1000));
  await expect(page.getByText('Answer 1000')).toBeInViewport();
  await expect(page.getByRole('article')).toHaveCount(100);
  await say(page, 'Go on');
  await expect(page.getByText('Middle')).toBeInViewport();

  await button(page, 'Show earlier messages').scrollIntoViewIfNeeded();
  await expect(button(page, 'Go to the latest')).toBeVisible();
  const read = page.getByText('Question 951');
  const top = async () => (await read.boundingBox())?.y ?? Number.NaN;
  const before = await top();
  await button(page, 'Show earlier messages').click();
  await expect(page.getByRole('article')).toHaveCount(202);

  const redrawn = await log(page).evaluateHandle((log) => {
    const redrawn: Node[] = [];
    const streaming = [...log.querySelectorAll('article')].at(-1);
    new MutationObserver((changes) => {
      const targets = changes.map(({ target }) => target);
      redrawn.push(...targets.filter((target) => !streaming?.contains(target)));
    }).observe(log, { subtree: true, childList: true, characterData: true });
    return redrawn;
  });
  await mock.release('rest');
  await expectAnswer(page, 'Finish');
  expect(Math.abs((await top()) - before)).toBeLessThan(2);
  expect(await redrawn.evaluate((nodes) => nodes.length)).toBe(0);
  await button(page, 'Go to the latest').click();
  await expect(log(page).getByText('Finish')).toBeInViewport();
});
