// The message box: drafts, attachments and keys.

import type { Page, Route } from '@playwright/test';
import { expect, test } from './fixtures.js';
import {
  attachments,
  box,
  button,
  clickInList,
  confirm,
  enterKey,
  expectAnswer,
  list,
  messages,
  pick,
  records,
  say,
} from './visitor.js';

const PNG =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const file = (name: string, content: string | Buffer, mimeType = 'application/octet-stream') => ({
  name,
  mimeType,
  buffer: Buffer.from(content),
});

/** How many attachments and long texts the drafts have in IndexedDB. */
const storedParts = async (page: Page) =>
  (await records(page, 'turnkeep-drafts', 'parts')).evaluate((parts) => parts.length);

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
  await expect(attachments(page)).toHaveText(['kept.txt']);

  await button(page, 'Send').click();
  await expectAnswer(page, 'Read');
  expect((await mock.lastRequest()).body).toMatch(/kept.txt.*Half a/);
  await expect.poll(() => storedParts(page)).toBe(0);
  await page.reload();
  await expectAnswer(page, 'Read');
  await expect(box(page)).toHaveValue('');
  await expect(attachments(page)).toHaveCount(0);
});

test('a very long draft is kept too, and is deleted with its conversation', async ({
  page,
  mock,
}) => {
  await mock.reply({ text: 'Hello' });
  await say(page, 'Hi');
  await expectAnswer(page, 'Hello');
  const long = `${'word '.repeat(12_000)}end`;
  await box(page).fill(long);
  await expect.poll(() => storedParts(page)).toBe(1);
  await page.reload();
  await expect(box(page)).toHaveValue(long);
  await clickInList(page, 'Hi', 'Delete');
  await confirm(page, 'Delete');
  await expect.poll(() => storedParts(page)).toBe(0);
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain('word');
});

test('the draft of a new conversation shows in other tabs, and in the list', async ({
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
  await clickInList(page, 'Dear all', 'Discard');
  await expect(list(page)).toHaveCount(0);
});

test('text files are read in their usual encodings, and each refused file is named', async ({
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
  await expect(attachments(page)).toHaveText(['excel.csv', 'notepad.txt', 'main.ts', 'Makefile']);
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

test('files are picked, pasted and dropped, and Regenerate sends them again', async ({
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
  await expect(attachments(page)).toHaveCount(3);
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

test('files that the provider cannot read are named, and Edit removes them', async ({
  page,
  mock,
}) => {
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
  await expect(attachments(page)).toHaveCount(1);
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

test("an input method's Enter sends nothing", async ({ page, mock }) => {
  await mock.reply({ text: 'Hello' });
  await box(page).fill('日本');
  await box(page).dispatchEvent('keydown', { key: 'Enter', isComposing: true });
  await box(page).dispatchEvent('keydown', { key: 'Enter', keyCode: 229 });
  await box(page).pressSequentially('語\n');
  await expect(messages(page)).toHaveText(['日本語', 'Hello']);
});

test('the first message asks the browser for persistent storage', async ({ page, mock }) => {
  await mock.reply({ text: 'Hello' });
  await page.evaluate(() => {
    navigator.storage.persist = async () => Boolean(sessionStorage.setItem('asked', 'yes'));
  });
  await say(page, 'Hi');
  await expectAnswer(page, 'Hello');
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

test('a message typed while the wasm loads is sent only if it is the first', async ({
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
