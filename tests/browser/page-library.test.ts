import { mkdir, truncate, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { openChat } from 'turnkeep';
import { call, expect, test } from './fixtures.js';
import { history, importBytes } from './histories.js';
import {
  button,
  enterKey,
  expectAnswer,
  list,
  log,
  messages,
  onSaved,
  pick,
  saved,
  say,
} from './visitor.js';

const longHistory = (turns: number) =>
  history(Array.from({ length: turns }, (_, at) => [`Question ${at + 1}`, `**Answer** ${at + 1}`]));

test.beforeEach(async ({ page, pageUrl, mock }) => {
  await page.goto(pageUrl);
  await enterKey(page, mock.url);
});

test('a conversation is renamed, exported, deleted and imported', async ({ page, mock }) => {
  await mock.reply({ text: 'Hello' }, { text: 'Again' });
  await say(page, 'Hi there');
  await expectAnswer(page, 'Hello');
  await onSaved(page, 'Hi there', 'Rename');
  await page.getByLabel('Title').fill('Greeting');
  await page.keyboard.press('Enter');
  await expect(list(page)).toHaveText(['Greeting']);
  await page.reload();

  const downloading = page.waitForEvent('download');
  await onSaved(page, 'Greeting', 'Export');
  const download = await downloading;
  const path = test.info().outputPath(download.suggestedFilename());
  await download.saveAs(path);

  await onSaved(page, 'Greeting', 'Delete');
  await page.getByRole('dialog').getByRole('button', { name: 'Delete' }).click();
  await expect(list(page)).toHaveCount(0);
  expect(await saved(page)).not.toContain('Hi there');

  await pick(page, 'Import', path);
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
  await onSaved(page, 'Second try', 'Rename');
  await page.getByLabel('Title').fill('Mine');
  await page.keyboard.press('Enter');
  await edit('Third try', 'Three');
  await expect(list(page)).toHaveText(['Mine']);
});

test('a file that is no history is refused', async ({ page }) => {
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

test('a call that was cut off is settled, and the model is told', async ({ page, mock }) => {
  await mock.reply(call('pay'), { text: 'It is paid' }, { text: 'Good' });
  let cutOff = new Uint8Array();
  const chat = await openChat({
    apiKey: 'test-key',
    baseUrl: mock.url,
    tools: {
      pay: {
        description: 'Pays',
        run(_, { chat }) {
          cutOff = chat.historyBytes();
        },
      },
    },
  });
  await chat.send('Pay').result;
  await chat.close();

  await importBytes(page, cutOff);
  await expect(page.getByRole('figure')).toContainText('Outcome unknown');
  await button(page, 'It did').click();
  await expect(page.getByRole('figure')).toContainText('Done');
  await expect(button(page, 'It did')).toBeHidden();
  await say(page, 'And?');
  await expectAnswer(page, 'Good');
  expect((await mock.lastRequest()).body).toContain('it took effect');
});

test('among 2,000 messages, streaming moves no reader and redraws no other entry', async ({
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
