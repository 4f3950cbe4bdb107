import { call, expect, test } from './fixtures.js';
import { approval, cards, enterKey, expectAnswer, log, messages, say } from './visitor.js';

test.beforeEach(async ({ page, pageUrl, mock }) => {
  await page.goto(pageUrl);
  await enterKey(page, mock.url);
});

test('HTML from the model is shown as text', async ({ page, mock }) => {
  const markup = '<img src="x"><b>bold</b>';
  await mock.reply(call('current_time', { timeZone: markup }), { text: markup });
  await say(page, 'Hi');
  await expect(messages(page)).toHaveText(['Hi', markup]);
  await expect(cards(page)).toContainText('Failed');
  await expect(log(page).locator('img, b')).toHaveCount(0);
});

test('an image is only linked to, and only web links work', async ({ page, mock }) => {
  const text = `![chart](${mock.url}/chart.png) [run](javascript:void(0)) [here](#other) <kbd><i>x`;
  await mock.reply({ text });
  await say(page, 'Hi');
  await expectAnswer(page, 'run here <kbd><i>x');
  await expect(log(page).getByRole('link')).toHaveText(['Image: chart']);
  await expect(log(page).locator('img, kbd, i')).toHaveCount(0);

  const blocked = await page.evaluate(
    (src) =>
      new Promise((resolve) => {
        addEventListener('securitypolicyviolation', (event) => resolve(event.effectiveDirective));
        new Image().src = src;
      }),
    `${mock.url}/chart.png`,
  );
  expect(blocked).toBe('img-src');
});

test('a script that got into the page would not run', async ({ page }) => {
  const outcome = await page.evaluate(
    () =>
      new Promise((resolve) => {
        addEventListener('securitypolicyviolation', (event) => resolve(event.effectiveDirective));
        addEventListener('ran', () => resolve('ran'));
        const textContent = `dispatchEvent(new Event('ran'))`;
        document.body.append(Object.assign(document.createElement('script'), { textContent }));
      }),
  );
  expect(outcome).toBe('script-src-elem');
});

test('an approval escapes invisible and direction-changing characters', async ({ page, mock }) => {
  await mock.reply(call('write_note', { name: 'a\u202etxt.sh', text: 'rm\u200b -r\r\n' }));
  await say(page, 'Hi');
  await expect(approval(page)).toContainText('a\\u{202e}txt.sh');
  await expect(approval(page).locator('ins')).toHaveText('+rm\\u{200b} -r␍');
});

test("a card escapes invisible characters in a call's name and result", async ({ page, mock }) => {
  await mock.reply(call('read\u202e'), { text: 'Sorry' });
  await say(page, 'Hi');
  await expectAnswer(page, 'Sorry');
  await expect(page.locator('.tool code')).toHaveText('read\\u{202e}');
  await expect(page.locator('.tool dd')).toContainText('no tool `read\\u{202e}`');
});
