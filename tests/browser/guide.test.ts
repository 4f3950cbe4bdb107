// The code of docs/guide-page.md, as a reader would save and run it.

import { appendFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'vite';
import { call, expect, NO, site, test } from './fixtures.js';
import { saveBlocks, typeErrors } from './manual.js';

test.slow();

test('the page keeps a question through a reload, and books on a yes', async ({ page, mock }) => {
  const folder = await saveBlocks('docs/guide-page.md');
  expect(await typeErrors(folder)).toBe('');
  await appendFile(join(folder, 'model.ts'), `model.baseUrl = '${mock.url}';`);
  await build({ root: folder, configFile: false, logLevel: 'error' });

  await mock.reply(call('book', { time: '19:00', guests: 2 }), { text: 'See you then.' });
  await mock.decide(NO);
  page.once('dialog', (dialog) => dialog.accept('key'));
  await site(join(folder, 'dist'))({}, async (url) => {
    await page.goto(url);
    await page.waitForFunction(() => document.forms[0]?.onsubmit);
    await page.getByLabel('Message').fill('Is there a table for two at seven?');
    await page.keyboard.press('Enter');
    await expect(page.getByText('Book a table for 2 at 19:00?')).toBeVisible();

    await page.reload();
    await page.getByRole('button', { name: 'Yes' }).click();
    await expect(page.getByText('assistant: See you then.')).toBeVisible();
    await expect(page.getByRole('button')).toHaveCount(0);
  });
  expect((await mock.lastRequest()).body).toContain('Booked for 2 at 19:00');
});
