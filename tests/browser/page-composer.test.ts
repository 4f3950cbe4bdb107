import type { Page, Route } from '@playwright/test';
import { expect, test } from './fixtures.js';
import {
  box,
  button,
  enterKey,
  expectAnswer,
  list,
  messages,
  onSaved,
  pick,
  say,
} from './visitor.js';

const file = (name: string, content: string | Buffer, mimeType = 'application/octet-stream') => ({
  name,
  mimeType,
  buffer: Buffer.from(content),
});
const attached = (page: Page) => page.getByLabel('Attachments').getByRole('listitem');

/** How many files and long texts of drafts are stored. */
const shelved = (page: Page) =>
  page.evaluate(async () => {
    const result = <T>(request: IDBRequest<T>) =>
      new Promise<T>((resolve) =>
        request.addEventListener('success', () => resolve(request.result)),
      );
    const database = await result(indexedDB.open('turnkeep-drafts'));
    return result(database.transaction('parts').objectStore('parts').count());
  });

test.beforeEach(async ({ page, pageUrl, mock }) => {
  await page.goto(pageUrl);
  await enterKey(page, mock.url);
  await expect(button(page, 'Attach files')).toBeEnabled();
});

test('a draft outlasts a reload with its files, and is gone once sent', async ({ page, mock }) => {
  await mock.reply({ text: 'Read' });
  await pick(page, 'Attach files', [file('kept.txt', 'milk'), file('dropped.txt', 'eggs')]);
  await button(page, 'Remove dropped.txt').click();
  await box(page).fill('Half a\nthought');
  await page.reload();
  await expect(box(page)).toHaveValue('Half a\nthought');
  await expect(attached(page)).toHaveText(['kept.txt']);

  await button(page, 'Send').click();
  await expectAnswer(page, 'Read');
  expect((await mock.lastRequest()).body).toMatch(/kept.txt.*Half a/);
  await expect.poll(() => shelved(page)).toBe(0);
  await page.reload();
  await expectAnswer(page, 'Read');
  await expect(box(page)).toHaveValue('');
  await expect(attached(page)).toHaveCount(0);
});

test('a very long draft is kept too, and goes with its conversation', async ({ page, mock }) => {
  await mock.reply({ text: 'Hello' });
  await say(page, 'Hi');
  await expectAnswer(page, 'Hello');
  const long = `${'word '.repeat(12_000)}end`;
  await box(page).fill(long);
  await expect.poll(() => shelved(page)).toBe(1);
  await page.reload();
  await expect(box(page)).toHaveValue(long);
  await onSaved(page, 'Hi', 'Delete');
  await page.getByRole('dialog').getByRole('button', { name: 'Delete' }).click();
  await expect.poll(() => shelved(page)).toBe(0);
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain('word');
});

test('a draft is listed if nothing else leads to it, and other tabs follow it', async ({
  page,
  context,
}) => {
  await box(page).fill('Dear');
  const second = await context.newPage();
  await second.goto(page.url());
  await box(page).fill('Dear all');
  await expect(box(second)).toHaveValue('Dear all');
  await second.close();

  await button(page, 'New conversation').click();
  await expect(list(page)).toHaveText(['Draft Dear all']);
  await list(page).click();
  await expect(box(page)).toHaveValue('Dear all');
  await button(page, 'New conversation').click();
  await onSaved(page, 'Dear all', 'Discard');
  await expect(list(page)).toHaveCount(0);
});

test('files are read as people save them, and each that is refused is named', async ({
  page,
  mock,
}) => {
  await mock.reply({ text: 'Read' });
  await pick(page, 'Attach files', [
    file('excel.csv', '\ufeffcafé;2\r\n', 'application/vnd.ms-excel'),
    file('old.csv', Buffer.from('name\ncafé\n', 'latin1'), 'text/csv'),
    file('notepad.txt', Buffer.from('\ufeffnaïve', 'utf16le'), 'text/plain'),
    file('program', Buffer.from([0x7f, 0, 1, 2, 0xff])),
    file('main.ts', 'let a;', 'video/mp2t'),
    file('blank.md', ''),
    file('Makefile', 'all:'),
  ]);
  await expect(attached(page)).toHaveText(['excel.csv', 'notepad.txt', 'main.ts', 'Makefile']);
  await expect(page.getByRole('alert').getByRole('listitem')).toHaveText([
    /“old.csv”.*line 2 is not UTF-8; save it as UTF-8/,
    /“program”.*it is not text/,
    '“blank.md” is empty.',
  ]);
  await button(page, 'Send').click();
  await expectAnswer(page, 'Read');
  await expect(page.getByRole('alert')).toBeHidden();
  const parts = (await mock.lastRequest()).json.contents[0]?.parts ?? [];
  const texts = parts.map(
    ({ text, inlineData }) => text ?? Buffer.from(Object(inlineData).data, 'base64'),
  );
  expect(texts.join()).toMatch(/café;2\n.*naïve.*let a;.*all:/s);
});

test('files that the provider cannot read are named, with the way on', async ({ page, mock }) => {
  await mock.configure({ keyless: true });
  await mock.reply({ text: 'Read' });
  await button(page, 'Settings').click();
  await page.getByLabel('Provider').selectOption('Ollama');
  await page.getByLabel('Base URL').fill(mock.url);
  await page.getByLabel('Model', { exact: true }).fill('local');
  await button(page, 'Save').click();
  const pdf = (name: string) => file(name, '%PDF-1.4', 'application/pdf');
  await pick(page, 'Attach files', [pdf('a.pdf'), file('b.csv', 'milk'), pdf('c.pdf')]);
  await say(page, 'Read these');
  await expectAnswer(page, 'cannot be sent a.pdf, c.pdf. Edit the message to remove');
  for (const name of ['Edit', 'Remove a.pdf', 'Remove c.pdf', 'Resend']) {
    await button(page, name).click();
  }
  await expect(messages(page)).toHaveText(['Read these', 'Read']);
  expect((await mock.lastRequest()).body).toContain('milk');
});

test('pasted text is not dropped for the picture that comes with it', async ({ page, context }) => {
  await context.grantPermissions(['clipboard-read', 'clipboard-write']);
  await page.evaluate(async () => {
    const canvas = new OffscreenCanvas(1, 1);
    canvas.getContext('2d');
    const text = new Blob(['a\tb'], { type: 'text/plain' });
    await navigator.clipboard.write([
      new ClipboardItem({ 'text/plain': text, 'image/png': canvas.convertToBlob() }),
    ]);
  });
  await box(page).press('ControlOrMeta+v');
  await expect(box(page)).toHaveValue('a\tb');
  await expect(attached(page)).toHaveCount(1);
});

test('Edit removes an attachment', async ({ page, mock }) => {
  await mock.reply({ text: 'Two' }, { text: 'One' });
  await pick(page, 'Attach files', [file('a.txt', 'milk'), file('b.txt', 'eggs')]);
  await say(page, 'Count');
  await expectAnswer(page, 'Two');
  await button(page, 'Edit').click();
  await button(page, 'Remove a.txt').click();
  await button(page, 'Resend').click();
  await expectAnswer(page, 'One');
  const { body } = await mock.lastRequest();
  expect([body.includes('a.txt'), body.includes('b.txt')]).toEqual([false, true]);
});

test("an input method's Enter sends nothing, and the first message asks to persist", async ({
  page,
  mock,
}) => {
  await mock.reply({ text: 'Hello' });
  await page.evaluate(() => {
    navigator.storage.persist = async () => Boolean(sessionStorage.setItem('asked', 'yes'));
  });
  await box(page).fill('日本');
  await box(page).dispatchEvent('keydown', { key: 'Enter', isComposing: true });
  await box(page).dispatchEvent('keydown', { key: 'Enter', keyCode: 229 });
  await box(page).pressSequentially('語\n');
  await expect(messages(page)).toHaveText(['日本語', 'Hello']);
  expect(await page.evaluate(() => sessionStorage.asked)).toBe('yes');
});

test.describe('on a phone', () => {
  test.use({ hasTouch: true, isMobile: true });

  test('Enter breaks the line, and the button sends', async ({ page, mock }) => {
    await mock.reply({ text: 'Hello' });
    await box(page).pressSequentially('a\nb');
    await button(page, 'Send').tap();
    await expectAnswer(page, 'Hello');
    expect((await mock.lastRequest()).json.contents[0]?.parts).toEqual([{ text: 'a\nb' }]);
  });
});

test('it takes typing while the wasm loads, and sends only a first message unseen', async ({
  page,
  mock,
}) => {
  async function typeWhileLoading(text: string) {
    const asked = new Promise<Route>((hold) => page.route('**/*.wasm', hold, { times: 1 }));
    await page.reload();
    await expect(box(page)).toBeFocused();
    await page.keyboard.type(`${text}\n`);
    await expect(page.getByText('Loading…')).toBeVisible();
    await (await asked).continue();
  }
  await mock.reply({ text: 'Shall I?' });
  await typeWhileLoading('Hi');
  await expectAnswer(page, 'Shall I?');

  await typeWhileLoading('Yes');
  await expect(page.getByText('Not sent yet')).toBeVisible();
  await expect(messages(page)).toHaveText(['Hi', 'Shall I?']);
  await expect(box(page)).toHaveValue('Yes');
});
