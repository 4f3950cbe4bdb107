// Conversations that run in `turnkeep serve`, while the page only shows them.

import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { call, expect } from './fixtures.js';
import { test } from './serve.js';
import {
  approval,
  button,
  cards,
  clickInList,
  confirm,
  expectAccessible,
  expectAnswer,
  exported,
  list,
  log,
  messages,
  rename,
  say,
  sessionOf,
} from './visitor.js';

/** Node starts slowly on a busy machine. */
const STARTING = { timeout: 100_000 };

test('the real Gemini CLI talks, writes when allowed, stops, and outlasts reloads', async ({
  page,
  mock,
  serve,
}) => {
  test.skip(!process.env.TURNKEEP_PEERS, 'TURNKEEP_PEERS is not set');
  test.setTimeout(300_000);
  // The CLI makes up call ids and signatures of its own.
  await mock.configure({ serveRetired: true, trustForeign: true });
  await mock.reply(
    { text: 'Hello, Ada.' },
    call('write_file', { file_path: 'menu.txt', content: 'soup\ntea\n' }),
    { text: 'Written.' },
    call('write_file', { file_path: 'secret.txt', content: 'no\n' }),
    { text: 'I may not.' },
    { stream: [{ text: 'Once upon' }, { hold: 'rest' }, { text: ' a time' }, 'hang'] },
    { text: 'You are Ada.' },
  );
  const menu = join(serve.project, 'menu.txt');
  await writeFile(menu, 'soup\nfish\n');
  await page.goto(await serve.start('--backend', 'gemini-cli', '--model', 'gemini-2.5-flash'));
  await expect(button(page, 'Gemini CLI')).toHaveAttribute('aria-pressed', 'true');
  await say(page, 'I am Ada');
  await expect(log(page)).toContainText('Hello, Ada.', STARTING);
  await expectAnswer(page, 'Hello, Ada.');
  await expect(page.getByRole('button', { name: /^(Edit|Regenerate)$/ })).toHaveCount(0);
  await expect(page.getByRole('combobox').first()).toHaveValue('default');

  await say(page, 'Change the menu');
  await expect(approval(page)).toBeVisible(STARTING);
  await page.reload();
  await expect(approval(page).locator('del, ins')).toHaveText(['-fish', '+tea']);
  await expectAccessible(page);
  expect(await readFile(menu, 'utf8')).toBe('soup\nfish\n');
  await button(page, 'Allow').click();
  await expectAnswer(page, 'Written.');
  expect(await readFile(menu, 'utf8')).toBe('soup\ntea\n');

  await say(page, 'Write a secret');
  await button(page, 'Deny').click();
  await expectAnswer(page, 'I may not.');
  await expect(cards(page)).toHaveText([/menu.txt.*Done/s, /secret.txt.*Refused/s]);
  expect(await readdir(serve.project)).toEqual(['menu.txt']);

  await say(page, 'A story');
  await expect(log(page)).toContainText('Once upon');
  await page.reload();
  await mock.release('rest');
  await expect(log(page)).toContainText('Once upon a time');
  await button(page, 'Stop').click();
  await expectAnswer(page, 'Stopped');
  await mock.waitFor('disconnects', 1);

  await say(page, 'Who am I?');
  await expect(log(page)).toContainText('You are Ada.', STARTING);
  expect((await mock.lastRequest()).body).toContain('I am Ada');
  await serve.stop();
  expect(serve.turnkeep('sessions', 'show', sessionOf(page))).toMatch(/I am Ada.*You are Ada/s);
});

test('an agent is chosen, and its conversation is renamed, exported and deleted', async ({
  page,
  mock,
  serve,
}) => {
  await mock.reply({ text: 'Hello' }, { text: 'Hello again' }, { text: 'In the tab' });
  await page.goto(await serve.start('--backend', 'gemini', '--agent', 'cat'));
  await expect(page.getByRole('group').getByRole('button')).toHaveText([
    'Model',
    'Gemini agent',
    'cat',
  ]);
  await expectAccessible(page);
  await say(page, 'Hi there');
  await expectAnswer(page, 'Hello');
  await button(page, 'Regenerate').click();
  await expect(messages(page)).toHaveText(['Hi there', 'Hello again']);
  const session = sessionOf(page);

  await button(page, 'New conversation').click();
  await expect(log(page)).toBeEmpty();
  await button(page, 'Model').click();
  await expect(button(page, 'Model')).toHaveAttribute('aria-pressed', 'true');
  await say(page, 'Local');
  await expectAnswer(page, 'In the tab');
  await rename(page, 'Hi there', 'Greeting');
  await page.reload();
  await expect(list(page)).toHaveText(['Local', 'Gemini agent Greeting']);

  const { text } = await exported(page, 'Greeting');
  const entries = (history: string) => history.slice(history.indexOf('\n'));
  expect(entries(text)).toBe(entries(serve.turnkeep('sessions', 'export', session)));
  await clickInList(page, 'Greeting', 'Delete');
  await confirm(page, 'Delete');
  await expect(list(page)).toHaveText(['Local']);
  expect(serve.turnkeep('sessions', 'list')).toBe('');
});
