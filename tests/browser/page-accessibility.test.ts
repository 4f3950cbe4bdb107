// Colour schemes, use by keyboard, and the checks of axe.

import { call, expect, test } from './fixtures.js';
import { grounded } from './samples.js';
import { box, button, cards, enterKey, expectAccessible, expectAnswer, say } from './visitor.js';

test.beforeEach(async ({ page, pageUrl, mock }) => {
  await page.goto(pageUrl);
  await enterKey(page, mock.url);
});

test('its colours follow the system', async ({ page }) => {
  const redOfText = async (colorScheme: 'light' | 'dark') => {
    await page.emulateMedia({ colorScheme });
    const colour = await page.locator('body').evaluate((body) => getComputedStyle(body).color);
    return Number(colour.match(/\d+/)?.[0]);
  };
  expect(await redOfText('light')).toBeLessThan(80);
  expect(await redOfText('dark')).toBeGreaterThan(180);
});

test('the keyboard alone writes two lines and allows a call', async ({ page, mock }) => {
  await mock.reply(call('write_note', { name: 'bag.md', text: 'hat' }), { text: 'Packed' });
  await expect(box(page)).toBeFocused();
  for (const key of ['a', 'Shift+Enter', 'b', 'Enter']) await page.keyboard.press(key);
  await expect(button(page, 'Allow')).toBeEnabled();
  expect((await mock.lastRequest()).json.contents[0]?.parts).toEqual([{ text: 'a\nb' }]);
  await page.keyboard.press('Shift+Tab');
  await expect(button(page, 'Allow')).toBeFocused();
  await page.keyboard.press('Enter');
  await expectAnswer(page, 'Packed');
  await expect(cards(page)).toContainText('Done');
});

for (const colorScheme of ['light', 'dark'] as const) {
  for (const width of [1280, 360]) {
    test(`it is accessible in ${colorScheme}, ${width} px wide`, async ({ page, mock }) => {
      test.slow();
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize({ width, height: 1100 });
      await expect(box(page)).toBeFocused();
      await expectAccessible(page);

      const write = call('write_note', { name: 'bag.md', text: 'hat' });
      const refusal = { apiError: { status: 403, message: 'Not allowed' } };
      await mock.reply(grounded('<a href="https://example.com/q">fuji</a>'), write, refusal);
      await say(page, 'How high?');
      await expectAnswer(page, 'Start early');
      await say(page, 'Pack');
      await expect(button(page, 'Deny')).toBeEnabled();
      await expectAccessible(page);
      await button(page, 'Deny').press('Enter');
      await expectAnswer(page, 'Not allowed');
      await cards(page).locator('summary').press('Enter');
      await button(page, 'Context 0%').press('Enter');
      await expectAccessible(page);
      const overflows = (box: Element) => box.scrollWidth > box.clientWidth;
      expect(await page.locator('html').evaluate(overflows)).toBe(false);
      expect(await page.getByRole('region', { name: 'Messages' }).evaluate(overflows)).toBe(false);

      if (width === 360) await button(page, 'Conversations').press('Enter');
      await button(page, 'Settings').press('Enter');
      await expectAccessible(page);
    });
  }
}
