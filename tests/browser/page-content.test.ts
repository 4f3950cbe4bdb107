import { call, expect, test } from './fixtures.js';
import {
  box,
  button,
  enterKey,
  expectAccessible,
  expectAnswer,
  log,
  pick,
  say,
} from './visitor.js';

const PNG =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';
const CODE = 'const height = 3776; // metres\nconsole.log("<m>", height);';
const CLAIM = 'Fuji is **3,776 m** high.';
const ANSWER = `${CLAIM}

## In code

\`\`\`js
${CODE}
\`\`\`

| Trail | Hours |
|---|--:|
| Yoshida | 6 |

- [x] Take \`water\`
- Start early`;

/** A thought, then Markdown with a source and search suggestions. */
function grounded(renderedContent: string): object {
  const groundingMetadata = {
    groundingChunks: [{ web: { uri: 'https://example.com/fuji', title: 'example.com' } }],
    groundingSupports: [
      { segment: { endIndex: CLAIM.length, text: CLAIM }, groundingChunkIndices: [0] },
    ],
    searchEntryPoint: { renderedContent },
  };
  const cited = { event: { candidates: [{ groundingMetadata }] } };
  return { stream: [{ thought: 'A known height.' }, { text: ANSWER }, cited, 'stop'] };
}

test.beforeEach(async ({ page, pageUrl, mock }) => {
  await page.goto(pageUrl);
  await enterKey(page, mock.url);
});

test('it draws Markdown, thoughts and citations', async ({ page, context, mock }) => {
  await context.grantPermissions(['clipboard-read', 'clipboard-write']);
  const chip = '<a class="chip" href="https://example.com/q" onclick="alert(1)">fuji height</a>';
  await mock.reply(grounded(`<style>.chip { color: rgb(1, 2, 3) }</style>${chip}`));
  await button(page, 'Settings').click();
  await page.getByLabel('Google Search').check();
  await button(page, 'Save').click();
  await say(page, 'How high?');
  await expectAnswer(page, 'Start early');
  expect((await mock.lastRequest()).body).toContain('googleSearch');

  await expect(page.getByRole('cell')).toHaveText(['Yoshida', '6']);
  await expect(log(page).locator('.hljs-keyword')).toHaveText('const');
  await button(page, 'Copy code').click();
  await expect(button(page, 'Copied')).toBeVisible();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(CODE);
  await log(page).getByRole('article').last().locator('.actions button').first().click();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(ANSWER);

  await expect(page.getByText('A known height.')).toBeHidden();
  await page.getByText('Thoughts').click();
  await expect(page.getByText('A known height.')).toBeVisible();

  await expect(log(page).locator('a[href="https://example.com/fuji"]')).toHaveText([
    '1',
    'example.com',
  ]);
  await expect(page.locator('iframe')).toHaveAttribute('sandbox', /^(?!.*scripts)/);
  const suggestion = page.frameLocator('iframe').getByRole('link');
  await expect(suggestion).toHaveCSS('color', 'rgb(1, 2, 3)');
  await expect(suggestion).toHaveAttribute('target', '_blank');
  await expect(suggestion).not.toHaveAttribute('onclick');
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
  await expect(page.getByRole('figure')).toContainText('Done');
});

test('files come by picker, paste and drop, and go again with a regenerate', async ({
  page,
  mock,
}) => {
  await mock.reply({ text: 'Three files' }, { text: 'Still three' });
  const buffer = Buffer.from(PNG, 'base64');
  await pick(page, 'Attach files', [
    { name: 'picked.png', mimeType: 'image/png', buffer },
    { name: 'unwanted.png', mimeType: 'image/png', buffer },
    { name: 'blank.txt', mimeType: 'text/plain', buffer: Buffer.alloc(0) },
  ]);
  await expect(page.getByRole('alert')).toContainText('“blank.txt” is empty');
  await button(page, 'Remove unwanted.png').click();
  await box(page).evaluate((box) => {
    const holding = (name: string) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File(['%PDF-1.4'], name, { type: 'application/pdf' }));
      return transfer;
    };
    box.dispatchEvent(new ClipboardEvent('paste', { clipboardData: holding('pasted.pdf') }));
    const dataTransfer = holding('dropped.pdf');
    document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }));
  });
  await expect(page.getByLabel('Attachments').getByRole('listitem')).toHaveCount(3);
  await button(page, 'Send').click();
  await expectAnswer(page, 'Three files');
  await expect(page.getByRole('img', { name: 'picked.png' })).toHaveJSProperty('naturalWidth', 1);

  await button(page, 'Regenerate with flash').click();
  await expectAnswer(page, 'Still three');
  const pdf = { inlineData: { mimeType: 'application/pdf', data: btoa('%PDF-1.4') } };
  const png = { inlineData: { mimeType: 'image/png', data: PNG } };
  const files = Object.entries({ 'picked.png': png, 'pasted.pdf': pdf, 'dropped.pdf': pdf });
  const parts = files.flatMap(([name, file]) => [{ text: `[Attached file: "${name}"]` }, file]);
  expect((await mock.lastRequest()).json.contents).toEqual([{ role: 'user', parts }]);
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
      await page.getByRole('figure').locator('summary').press('Enter');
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
