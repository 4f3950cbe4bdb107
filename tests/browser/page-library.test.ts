// Renaming, deleting, importing and exporting conversations.

import { mkdir, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { call, expect, hangAfter, test } from './fixtures.js';
import { importBytes } from './histories.js';
import {
  approval,
  button,
  clickInList,
  confirm,
  enterKey,
  expectAnswer,
  exported,
  list,
  log,
  messages,
  pick,
  rename,
  saved,
  say,
} from './visitor.js';

test.beforeEach(async ({ page, pageUrl, mock }) => {
  await page.goto(pageUrl);
  await enterKey(page, mock.url);
});

test('a conversation is renamed, exported, deleted and imported', async ({ page, mock }) => {
  await mock.reply({ text: 'Hello' }, { text: 'Again' });
  await say(page, 'Hi there');
  await expectAnswer(page, 'Hello');
  await rename(page, 'Hi there', 'Greeting');
  await expect(list(page)).toHaveText(['Greeting']);
  await page.reload();

  const { name, text } = await exported(page, 'Greeting');

  await clickInList(page, 'Greeting', 'Delete');
  await confirm(page, 'Delete');
  await expect(list(page)).toHaveCount(0);
  expect(await saved(page)).not.toContain('Hi there');

  await pick(page, 'Import', { name, mimeType: 'text/plain', buffer: Buffer.from(text) });
  await expect(list(page)).toHaveText(['Greeting']);
  await expectAnswer(page, 'Hello');
  await say(page, 'Once more');
  await expect(messages(page)).toHaveText(['Hi there', 'Hello', 'Once more', 'Again']);
});

test('a title follows the first message until it is renamed', async ({ page, mock }) => {
  await mock.reply({ text: 'One' }, { text: 'Two' }, { text: 'Three' });
  const edit = async (text: string, answer: string) => {
    await button(page, 'Edit').click();
    await page.getByLabel('Edited text').fill(text);
    await button(page, 'Resend').click();
    await expectAnswer(page, answer);
  };
  await say(page, 'First try');
  await expectAnswer(page, 'One');
  await edit('Second try', 'Two');
  await rename(page, 'Second try', 'Mine');
  await edit('Third try', 'Three');
  await expect(list(page)).toHaveText(['Mine']);
});

test('a file that is not a history is refused', async ({ page }) => {
  await importBytes(page, 'milk\neggs\n');
  await expect(page.getByRole('alert')).toContainText('Use another copy');
  expect(await saved(page)).not.toContain('milk');
});

test('a file that is too large is refused unread', async ({ page }, { outputDir }) => {
  await mkdir(outputDir, { recursive: true });
  const file = join(outputDir, 'big.jsonl');
  await writeFile(file, '');
  await truncate(file, 8_000_000_000);
  await pick(page, 'Import', file);
  await expect(page.getByRole('alert')).toContainText('jsonl is over 500 MB');
});

test('an error goes away with the next message, or the next conversation', async ({
  page,
  mock,
}) => {
  await mock.reply({ text: 'Hello' });
  for (const goOn of [() => say(page, 'Hi'), () => button(page, 'Offline demo').click()]) {
    await importBytes(page, 'milk\n');
    await expect(page.getByRole('alert')).toBeVisible();
    await goOn();
    await expect(page.getByRole('alert')).toBeHidden();
  }
});

test('an imported demo keeps its title, drops its question, and warns if the file is cut off', async ({
  page,
}) => {
  await button(page, 'Offline demo').click();
  await button(page, 'Is there a table for two at 7?').click();
  await button(page, 'Hmm, maybe').click();
  await expect(approval(page)).toBeVisible();
  await expect.poll(() => saved(page)).toContain('"waiting"');
  const { text: whole } = await exported(page, 'Is there a table');
  const lines = whole.split(/(?<=\n)/);
  const firstTurn = lines.slice(0, lines.findIndex((line) => line.includes('turn_end')) + 1);
  const unlabelled = ['{"format":"turnkeep","version":2}\n', ...lines.slice(1)].join('');

  for (const [name, text, title, isCut] of [
    ['Is there_ (1).jsonl', whole, 'Is there a table for two at 7?', false],
    ['a.jsonl', firstTurn.join(''), 'Is there a table for two at 7?', true],
    ['Old.demo (2).jsonl', unlabelled.slice(0, -20), 'Old', true],
  ] as const) {
    const before = page.url();
    await pick(page, 'Import', { name, mimeType: 'text/plain', buffer: Buffer.from(text) });
    await expect(page).not.toHaveURL(before);
    await expect(page.getByRole('heading', { level: 1 })).toHaveText(title);
    await expect(log(page)).toContainText('Shall I book it?');
    await expect(page.getByText('The model and the judge are scripted')).toBeVisible();
    await expect(page.getByText('is cut off, so')).toHaveCount(Number(isCut));
    await expect(approval(page)).toBeHidden();
  }
  await expect(list(page)).toHaveCount(4);
});

test('a conversation is exported as Markdown', async ({ page, mock }) => {
  await mock.reply(call('read_note', { name: '```' }), hangAfter('So $x$:\n\n```js\nlet a'), {
    text: 'Bye',
  });
  await pick(page, 'Attach files', {
    name: 'a_b.txt',
    mimeType: 'text/plain',
    buffer: Buffer.from('a'),
  });
  await say(page, 'Read it');
  await expect(log(page)).toContainText('let a');
  await button(page, 'Stop').click();
  await say(page, 'Enough');
  await expectAnswer(page, 'Bye');
  const { name, text } = await exported(page, 'Read it', 'Export as Markdown');
  expect(name).toBe('Read it.md');
  expect(text.split('\n\n')).toEqual([
    ...['# Read it', '## You', '*File: a\\_b.txt*', 'Read it', '## Assistant'],
    ...[
      '**Tool call: read\\_note** (ok)',
      '````\n{\n  "name": "```"\n}\n````',
      '```\nThere is no such note.\n```',
    ],
    ...['So $x$:', '```js\nlet a\n```', '*Stopped*', '## You', 'Enough', '## Assistant', 'Bye\n'],
  ]);
});
