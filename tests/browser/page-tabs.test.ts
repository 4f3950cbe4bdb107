import { expect, hangAfter, test } from './fixtures.js';
import {
  box,
  button,
  confirm,
  enterKey,
  expectAnswer,
  leases,
  messages,
  saved,
  say,
} from './visitor.js';

test.beforeEach(async ({ page, pageUrl, mock }) => {
  await page.goto(pageUrl);
  await enterKey(page, mock.url);
});

test('a second tab is read-only until the first closes', async ({
  page,
  context,
  mock,
  pageUrl,
}) => {
  await mock.reply(hangAfter('Once upon a time'), { text: 'The end.' });
  await say(page, 'A story');
  await expect.poll(() => saved(page)).toContain('Once upon a time');
  const before = await saved(page);

  const second = await context.newPage();
  await second.goto(pageUrl);
  await expect(second.getByRole('status')).toContainText('in use in another tab');
  await expect(messages(second)).toHaveText(['A story', 'Once upon a time']);
  await expect(box(second)).toBeDisabled();
  await expect(button(second, 'Edit')).toHaveCount(0);
  await second.getByRole('link', { name: 'A story' }).hover();
  await button(second, 'Delete').click();
  await confirm(second, 'Delete');
  await expect(second.getByRole('alert')).toContainText('Close the other tab');
  await second.goBack();
  expect(await saved(second)).toBe(before);

  // A browser may hand over the focus before it ends the closed tab's lock.
  await second.evaluate(() => dispatchEvent(new Event('focus')));
  await expect(second.getByRole('status')).toContainText('in use in another tab');
  await page.close();
  await say(second, 'Go on');
  await expectAnswer(second, 'The end.');
});

test('a second tab takes over only once it has the focus', async ({ page, context, mock }) => {
  await mock.reply({ text: 'Hello' });
  await say(page, 'Hi');
  await expectAnswer(page, 'Hello');

  const second = await context.newPage();
  await second.goto(page.url());
  await expect(second.getByRole('status')).toContainText('in use in another tab');
  // A headless tab never loses the focus.
  await second.evaluate(() => {
    document.hasFocus = () => {
      sessionStorage.looks = Number(sessionStorage.looks ?? 0) + 1;
      return 'hasFocus' in sessionStorage;
    };
  });
  await page.close();
  await expect.poll(() => leases(second)).toBe(0);
  await second.evaluate(() => sessionStorage.removeItem('looks'));
  await second.waitForFunction(() => sessionStorage.looks >= 2);
  await expect(box(second)).toBeDisabled();

  await second.evaluate(() => sessionStorage.setItem('hasFocus', ''));
  await expect(box(second)).toBeEnabled();
});
