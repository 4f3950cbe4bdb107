// The offline demo, whose model and judge are scripted.

import { expect, test } from './fixtures.js';
import { approval, button, cards, expectAnswer, saved, say } from './visitor.js';

test.beforeEach(async ({ page, pageUrl }) => {
  await page.goto(pageUrl);
  await button(page, 'Try the demo, no key needed').click();
  await expect(page.getByText('The model and the judge are scripted')).toBeVisible();
});

test('offline, the demo refuses a booking, admits one, and keeps both', async ({
  page,
  context,
}) => {
  await context.setOffline(true);
  await button(page, 'Is there a table for two at 7?').click();
  await button(page, 'What about for four at 8?').click();
  await button(page, 'Yes, book it').click();
  await expectAnswer(page, 'You have a table for 4 at 20:00');

  await context.setOffline(false);
  await page.reload();
  await expect(cards(page)).toHaveText([
    /19:00.*Refused:.*no, 97% certain/s,
    /20:00.*Refused:/s,
    /20:00.*Admitted:.*yes, 98% certain/s,
  ]);
});

test('when the judge is unsure of a yes, the visitor is asked', async ({ page }) => {
  await say(page, 'Maybe a table for 3 at 6:30');
  await expect(approval(page)).toContainText('18:30');
  await button(page, 'Allow').click();
  await expectAnswer(page, 'You have a table for 3 at 18:30');
});

test('regenerating a booking does not book again', async ({ page }) => {
  await say(page, 'Yes, book it for 3 at 6');
  await expectAnswer(page, 'Your reference');
  await button(page, 'Regenerate').click();
  await expect(cards(page)).toHaveText([/Done/, /Refused/]);
  await expectAnswer(page, 'One yes books once');
});

test('thanks for a booking books nothing', async ({ page }) => {
  await say(page, 'Yes, book it for 3 at 6');
  await expectAnswer(page, 'Your reference');
  for (const [index, words] of [
    'ok thanks',
    'yes, sure',
    'ok thanks for the table',
    'ok, see you at 7',
    'Yes, book it',
  ].entries()) {
    await say(page, words);
    await expect(page.getByText('See you then!')).toHaveCount(index + 1);
    await expect.poll(async () => (await saved(page)).match(/turn_end/g)).toHaveLength(index + 2);
    await page.reload();
  }
  await expect(cards(page)).toHaveCount(1);
  await say(page, 'Yes, book another for 3 at 6');
  await expect(cards(page)).toHaveText([/Done/, /Done/]);
});

test('a time may end in am or pm', async ({ page }) => {
  await say(page, 'table for 4 at 8pm');
  await expectAnswer(page, 'a table for 4 at 20:00');
  await say(page, 'make it 11:30 AM');
  await expectAnswer(page, 'a table for 4 at 11:30');
});
