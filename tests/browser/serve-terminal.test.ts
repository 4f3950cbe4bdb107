// A conversation of `turnkeep serve` moves from the page to a terminal, and back.

import { mergeTests, type Page } from '@playwright/test';
import type { Mock } from '../support/mock.js';
import { test as withPostgres } from '../support/postgres.js';
import { expect } from './fixtures.js';
import { type Serve, test as withServe } from './serve.js';
import { box, button, expectAnswer, log, messages, say } from './visitor.js';

const test = mergeTests(withServe, withPostgres);

async function lendToTerminal(page: Page, mock: Mock, serve: Serve) {
  const story = [{ text: 'Once upon' }, { hold: 'rest' }, { text: ' a time' }, 'stop'];
  await mock.reply({ text: 'Hello' }, { stream: story }, { text: 'The end' });
  await page.goto(await serve.start('--backend', 'gemini'));
  await say(page, 'Hi');
  await expectAnswer(page, 'Hello');
  await button(page, 'Continue in the terminal').dblclick();
  const terminal = serve.terminal(await page.getByRole('dialog').locator('pre').innerText());
  await page.keyboard.press('Escape');

  terminal.stdin.write('A story\n');
  await expect(page.getByRole('status')).toContainText('A terminal or another program has');
  await expect(log(page)).toContainText('Once upon');
  await page.reload();
  await expect(messages(page)).toHaveText(['Hi', 'Hello', 'A story', 'Once upon']);
  await expect(log(page)).toHaveAttribute('aria-busy', 'true');
  await expect(log(page)).not.toContainText(/cut off|stopped/i);
  await expect(box(page)).toBeDisabled();
  await mock.release('rest');
  await expectAnswer(page, 'Once upon a time');

  terminal.stdin.end();
  await say(page, 'Go on');
  await expectAnswer(page, 'The end');
  expect((await mock.lastRequest()).body).toContain('A story');
}

test('the terminal takes a conversation over, the tab follows, and then goes on', ({
  page,
  mock,
  serve,
}) => lendToTerminal(page, mock, serve));

test('the terminal also takes over a conversation that is stored in Postgres', ({
  page,
  mock,
  serve,
  database,
}) => {
  serve.env.TURNKEEP_STORE = database;
  return lendToTerminal(page, mock, serve);
});
