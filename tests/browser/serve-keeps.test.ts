// What a bridged conversation must not lose or misreport.

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { mergeTests, type Page } from '@playwright/test';
import type { Mock } from '../support/mock.js';
import { test as withPostgres } from '../support/postgres.js';
import { expect, hangAfter } from './fixtures.js';
import { type Serve, test as withServe } from './serve.js';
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
  say,
  versions,
} from './visitor.js';

const test = mergeTests(withServe, withPostgres);

/** An agent with modes and models, which says which it has. "Run" makes it ask about two commands. */
const AGENT = `
  const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
  const update = (update) => send({ method: 'session/update', params: { sessionId: 's', update } });
  const options = ['allow_once', 'reject_once'].map((kind) => ({ kind, name: kind, optionId: kind }));
  const ask = (title) => send({
    id: title,
    method: 'session/request_permission',
    params: { sessionId: 's', toolCall: { toolCallId: title, kind: 'execute', title }, options },
  });
  const has = { mode: 'default', model: 'small' };
  let turn;
  function end() {
    update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: has.mode + ' ' + has.model } });
    send({ id: turn, result: { stopReason: 'end_turn' } });
  }
  require('readline').createInterface(process.stdin).on('line', (line) => {
    const { id, method, params, result } = JSON.parse(line);
    if (method === 'initialize') send({ id, result: { protocolVersion: 1 } });
    if (method === 'session/new') send({ id, result: {
      sessionId: 's',
      modes: { currentModeId: has.mode, availableModes: ['default', 'plan', 'yolo'].map((id) => ({ id, name: id })) },
      models: { currentModelId: has.model, availableModels: ['small', 'large'].map((modelId) => ({ modelId, name: modelId })) },
    } });
    if (method === 'session/set_mode') { has.mode = params.modeId; send({ id, result: {} }); }
    if (method === 'session/set_model') { has.model = params.modelId; send({ id, result: {} }); }
    if (method === 'session/cancel') send({ id: turn, result: { stopReason: 'cancelled' } });
    if (method === 'session/prompt') { turn = id; line.includes('Run') ? ask('false') : end(); }
    if (result?.outcome?.optionId === 'allow_once') {
      update({ sessionUpdate: 'tool_call_update', toolCallId: id, status: 'completed' });
      ask('rm a.txt');
    }
  });`;

test.beforeEach(({ serve }) => writeFile(join(serve.project, 'worker.cjs'), AGENT));

test("an agent's second command waits, and no card claims more than is known", async ({
  page,
  serve,
}) => {
  await page.goto(await serve.start('--agent', 'node worker.cjs'));
  await say(page, 'Run');
  await button(page, 'Allow').dblclick();
  await expect(approval(page)).toContainText('rm a.txt');
  await expect(page.locator('.toast')).toBeHidden();

  await button(page, 'New conversation').click();
  await page.reload();
  await expect(list(page)).toContainText(['Needs you']);
  await list(page).click();
  await expect(approval(page)).toContainText('rm a.txt');
  await expect(page.getByRole('figure')).toHaveText([/false.*Ran/s, /rm a.txt.*Pending/s]);

  await page.getByRole('button', { name: 'Context' }).click();
  await button(page, 'Clear').click();
  await expect(page.getByRole('dialog')).toContainText('keeps its own copy');
  await button(page, 'Cancel').click();

  await onSaved(page, 'Run', 'Delete');
  await expect(page.getByRole('dialog')).toContainText('keeps its own copy');
  await button(page, 'Cancel').click();

  await serve.stop('SIGKILL');
  await expect(page.getByRole('figure').last()).toContainText('Unfinished');
  await expect(approval(page)).toBeHidden();
});

test("an agent's mode and model are chosen, and outlast a reload and its restart", async ({
  page,
  serve,
}) => {
  await page.goto(await serve.start('--agent', 'node worker.cjs'));
  await button(page, 'Mode and model').click();
  const [mode, model] = [page.getByLabel(/agent's mode$/), page.getByLabel("agent's model")];
  await expect(mode.getByRole('option')).toHaveText(['default', 'plan', 'yolo (does not ask)']);
  await mode.selectOption('plan');
  await expect(mode).toHaveValue('plan');
  await model.selectOption('large');
  await expect(model).toHaveValue('large');
  await page.reload();
  await expect(model).toHaveValue('large');
  await expectAccessible(page);
  await say(page, 'Hi');
  await expectAnswer(page, 'plan large');

  await button(page, 'Continue in the terminal').click();
  await expect(page.getByRole('dialog')).toContainText('--mode plan');
  await button(page, 'Cancel').click();
  await say(page, 'Again');
  await expect(messages(page)).toHaveText(['Hi', 'plan large', 'Again', 'plan large']);
});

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

test('it does so with sessions in Postgres too', ({ page, mock, serve, database }) => {
  serve.env.TURNKEEP_STORE = database;
  return lendToTerminal(page, mock, serve);
});

test('a bridged answer keeps its versions, and goes on after the server was killed', async ({
  page,
  mock,
  serve,
}) => {
  const refused = { apiError: { status: 401, message: 'No such key' } };
  await mock.reply({ text: 'Pear' }, refused, { text: 'Plum' }, hangAfter('It is'), {
    text: 'green',
  });
  await page.goto(await serve.start('--backend', 'gemini'));
  await say(page, 'A fruit');
  await button(page, 'Regenerate').click();
  await expect(page.getByRole('alert')).toContainText('earlier one stands');
  await button(page, 'Regenerate').dblclick();
  await expect(versions(page)).toHaveText('2 of 2');
  await page.reload();
  await button(page, 'Previous version').click();
  await expect(messages(page)).toHaveText(['A fruit', 'Pear']);

  await say(page, 'Its colour');
  const session = new URL(page.url()).hash.slice(1);
  await expect.poll(() => serve.turnkeep('sessions', 'export', session)).toContain('It is');
  await serve.stop('SIGKILL');
  await page.goto(await serve.start('--backend', 'gemini'));
  await button(page, 'Continue').dblclick();
  await expect(messages(page)).toHaveText(['A fruit', 'Pear', 'Its colour', 'It is', 'green']);
});

test('a question that outlived the server is answered once it is back', async ({
  page,
  mock,
  serve,
}) => {
  const tool = 'description = "Pays"\ncommand = ["echo", "paid"]\nrule = "ask"';
  await writeFile(join(serve.project, 'agent.toml'), `[tools.pay]\n${tool}\n`);
  await mock.reply({ call: { name: 'pay', args: {} } }, { text: 'It is paid' });
  const flags = ['--backend', 'gemini', '--config', 'agent.toml'];
  await page.goto(await serve.start(...flags));
  await say(page, 'Pay');
  await expect(button(page, 'Allow')).toBeEnabled();
  await button(page, 'New conversation').click();
  await serve.stop();
  await page.goto(await serve.start(...flags));
  await expect(list(page)).toContainText(['Needs you']);
  await list(page).click();
  await button(page, 'Allow').dblclick();
  await expectAnswer(page, 'It is paid');
  await expect(page.getByRole('figure')).toHaveText([/Done/]);
});
