import { readdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Page } from '@playwright/test';
import { call, expect, hangAfter } from './fixtures.js';
import { test } from './serve.js';
import {
  approval,
  box,
  button,
  expectAccessible,
  expectAnswer,
  list,
  log,
  messages,
  onSaved,
  pick,
  say,
} from './visitor.js';

const sessionOf = (page: Page) => new URL(page.url()).hash.slice(1);
/** Node starts slowly on a busy machine. */
const STARTING = { timeout: 100_000 };

/** An ACP agent whose turns end only when they are cancelled. It answers nothing until `ready`. */
function agentScript({ onPrompt = '', ready = 'undefined' }): string {
  return `
    const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
    const ready = ${ready};
    let turn;
    require('readline').createInterface(process.stdin).on('line', async (line) => {
      await ready;
      const { id, method } = JSON.parse(line);
      if (method === 'initialize') send({ id, result: { protocolVersion: 1 } });
      if (method === 'session/new') send({ id, result: { sessionId: 's' } });
      if (method === 'session/cancel') send({ id: turn, result: { stopReason: 'cancelled' } });
      if (method === 'session/prompt') { turn = id; ${onPrompt} }
    });`;
}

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
  await expect(page.getByRole('figure')).toHaveText([/menu.txt.*Done/s, /secret.txt.*Refused/s]);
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
  await onSaved(page, 'Hi there', 'Rename');
  await page.getByLabel('Title').fill('Greeting');
  await page.keyboard.press('Enter');
  await page.reload();
  await expect(list(page)).toHaveText(['Local', 'Gemini agent Greeting']);

  const downloading = page.waitForEvent('download');
  await onSaved(page, 'Greeting', 'Export');
  const exported = await readFile(await (await downloading).path(), 'utf8');
  const entries = (history: string) => history.slice(history.indexOf('\n'));
  expect(entries(exported)).toBe(entries(serve.turnkeep('sessions', 'export', session)));
  await onSaved(page, 'Greeting', 'Delete');
  await page.getByRole('dialog').getByRole('button', { name: 'Delete' }).click();
  await expect(list(page)).toHaveText(['Local']);
  expect(serve.turnkeep('sessions', 'list')).toBe('');
});

test('two tabs share a conversation, and both go on after a restart', async ({
  page,
  context,
  mock,
  serve,
}) => {
  await mock.reply(hangAfter('Once upon a time'), { text: 'Cut short' }, { text: 'Back' });
  await page.goto(await serve.start('--backend', 'gemini'));
  await say(page, 'A story');
  await expect(log(page)).toContainText('Once upon a time');
  const second = await context.newPage();
  await second.goto(page.url());
  await box(second).fill('Enough');
  await button(second, 'Interrupt and send').click();
  await expectAnswer(page, 'Cut short');

  await serve.stop();
  await expect(page.getByRole('status')).toContainText('start turnkeep serve again');
  await say(page, 'Anyone?');
  await expect(page.getByRole('alert')).toContainText('does not answer');
  await second.goto(await serve.start('--backend', 'gemini'));
  await expect(page.getByRole('status')).toBeEmpty();
  await expect(page.getByRole('alert')).toBeHidden();
  await say(page, 'Still there?');
  const all = ['A story', 'Once upon a time', 'Enough', 'Cut short', 'Still there?', 'Back'];
  await expect(messages(second)).toHaveText(all);

  await serve.stop();
  await page.goto(await serve.start());
  await expect(page.getByRole('status')).toContainText('agent is not on offer');
  await expect(messages(page)).toHaveText(all);
});

test('an agent that cannot start says why, and the message stays in the box', async ({
  page,
  serve,
}) => {
  await page.goto(await serve.start('--agent', `sh -c 'echo Log in first >&2; exit 3'`));
  await say(page, 'Hi');
  await expect(page.getByRole('alert')).toContainText('Log in first');
  await expect(box(page)).toHaveValue('Hi');
  await expect(button(page, 'Send')).toBeEnabled();
});

test("an agent's plan shows until its turn ends", async ({ page, serve }) => {
  const entries = [{ content: 'Fix the menu', status: 'in_progress', priority: 'high' }];
  const update = { sessionUpdate: 'plan', entries };
  const onPrompt = `send({ method: 'session/update', params: ${JSON.stringify({ sessionId: 's', update })} })`;
  await writeFile(join(serve.project, 'planner.cjs'), agentScript({ onPrompt }));
  await page.goto(await serve.start('--agent', 'node planner.cjs'));
  await expect(button(page, 'planner')).toBeVisible();
  await say(page, 'Plan');
  const plan = page.getByRole('list', { name: 'Plan' });
  await expect(plan).toHaveText(/Fix the menu.*in progress/);
  await expectAccessible(page);
  await button(page, 'Stop').click();
  await expect(plan).toBeHidden();
});

test('a command is approved line by line, and then shows as running', async ({ page, serve }) => {
  const title = 'ls # just look\nrm b.txt';
  const params = {
    sessionId: 's',
    toolCall: { toolCallId: '1', kind: 'execute', title },
    options: ['allow_once', 'reject_once'].map((kind) => ({ kind, name: kind, optionId: kind })),
  };
  const question = { id: 'q', method: 'session/request_permission', params };
  const onPrompt = `send(${JSON.stringify(question)})`;
  await writeFile(join(serve.project, 'shell.cjs'), agentScript({ onPrompt }));
  await page.goto(await serve.start('--agent', 'node shell.cjs'));
  await say(page, 'Look');
  const card = page.getByRole('figure');
  await expect(approval(page)).toBeVisible();
  // Unlike `toHaveText`, this sees white space as it is drawn.
  expect(await approval(page).innerText()).toContain(title);
  expect(await card.innerText()).toContain(title);
  await expect(approval(page).getByRole('term')).toHaveCount(0);
  await expect(card).not.toContainText(/locations|diffs/);
  await expect(card).toContainText('Pending');
  await expectAccessible(page);
  await button(page, 'Allow').click();
  await expect(card).toContainText('Running');
});

test('with the server down, its conversations stay in the list', async ({ page, mock, serve }) => {
  await mock.reply({ text: 'Hello' });
  await page.goto(await serve.start('--backend', 'gemini'));
  await say(page, 'Hi there');
  await expectAnswer(page, 'Hello');
  await button(page, 'Offline demo').click();
  await expect(button(page, 'Is there a table for two at 7?')).toBeVisible();
  await serve.stop();
  await say(page, 'Good day');
  await expect(list(page)).toHaveText(['Demo Good day', 'Gemini agent Hi there']);
  await list(page).last().click();
  await expect(page.getByRole('status')).toContainText('does not answer');
  await expect(page.getByRole('heading')).toHaveText(['Hi there']);
});

/** Holds an agent's start until there is a file named `go`. */
const ready = `new Promise((go) => setInterval(() => require('fs').existsSync('go') && go(), 20))`;

test('a message is stopped while its agent is still starting', async ({ page, serve }) => {
  await writeFile(join(serve.project, 'slow.cjs'), agentScript({ ready }));
  await page.goto(await serve.start('--agent', 'node slow.cjs'));
  await say(page, 'Hi');
  await expect(page.getByRole('status')).toContainText('Starting slow… The rest follows');
  await expect(page.getByRole('timer')).not.toHaveText('0 s');
  await expectAccessible(page);
  await button(page, 'Stop').click();
  await expect(page.getByRole('status')).toContainText('is stopped as soon as');
  await writeFile(join(serve.project, 'go'), '');
  await expectAnswer(page, 'Stopped');
  await expect(page.getByRole('status')).toBeEmpty();
});

test('a file that is attached while a message is on its way stays', async ({ page, serve }) => {
  await writeFile(join(serve.project, 'slow.cjs'), agentScript({ ready }));
  await page.goto(await serve.start('--agent', 'node slow.cjs'));
  await say(page, 'Hi');
  const buffer = Buffer.from('%PDF-');
  await pick(page, 'Attach files', { name: 'a.pdf', mimeType: 'application/pdf', buffer });
  await expect(button(page, 'Remove a.pdf')).toBeVisible();
  await writeFile(join(serve.project, 'go'), '');
  await expect(box(page)).toHaveValue('');
  await expect(button(page, 'Remove a.pdf')).toBeVisible();
});
