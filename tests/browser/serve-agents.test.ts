// How the page shows and controls a coding agent that `turnkeep serve` runs.

import { finishStarting, type Script, SLOW_START, serveAgent } from './agent.js';
import { expect } from './fixtures.js';
import { test } from './serve.js';
import {
  approval,
  box,
  button,
  cards,
  clickInList,
  expectAccessible,
  expectAnswer,
  list,
  messages,
  pick,
  say,
} from './visitor.js';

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

test('a message is stopped while its agent is still starting', async ({ page, serve }) => {
  await page.goto(await serveAgent(serve, 'slow', SLOW_START));
  await say(page, 'Hi');
  await expect(page.getByRole('status')).toContainText('Starting slow… The rest follows');
  await expect(page.getByRole('timer')).not.toHaveText('0 s');
  await expectAccessible(page);
  await button(page, 'Stop').click();
  await expect(page.getByRole('status')).toContainText('is stopped as soon as');
  await finishStarting(serve);
  await expectAnswer(page, 'Stopped');
  await expect(page.getByRole('status')).toBeEmpty();
});

test('a file that is attached while a message is on its way stays', async ({ page, serve }) => {
  await page.goto(await serveAgent(serve, 'slow', SLOW_START));
  await say(page, 'Hi');
  const buffer = Buffer.from('%PDF-');
  await pick(page, 'Attach files', { name: 'a.pdf', mimeType: 'application/pdf', buffer });
  await expect(button(page, 'Remove a.pdf')).toBeVisible();
  await finishStarting(serve);
  await expect(box(page)).toHaveValue('');
  await expect(button(page, 'Remove a.pdf')).toBeVisible();
});

test("an agent's plan shows until its turn ends", async ({ page, serve }) => {
  const entries = [{ content: 'Fix the menu', status: 'in_progress', priority: 'high' }];
  const update = { sessionUpdate: 'plan', entries };
  const onPrompt = `update(${JSON.stringify(update)})`;
  await page.goto(await serveAgent(serve, 'planner', { onPrompt }));
  await expect(button(page, 'planner')).toBeVisible();
  await say(page, 'Plan');
  const plan = page.getByRole('list', { name: 'Plan' });
  await expect(plan).toHaveText(/Fix the menu.*in progress/);
  await expectAccessible(page);
  await button(page, 'Stop').click();
  await expect(plan).toBeHidden();
});

test('a command is shown with its line breaks for approval, and then as running', async ({
  page,
  serve,
}) => {
  const title = 'ls # just look\nrm b.txt';
  await page.goto(await serveAgent(serve, 'shell', { onPrompt: `ask(${JSON.stringify(title)})` }));
  await say(page, 'Look');
  const card = cards(page);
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

test("an agent's second command waits for approval, and is unfinished if the server dies", async ({
  page,
  serve,
}) => {
  const onMessage = `
    if (result?.outcome?.optionId === 'allow_once') {
      update({ sessionUpdate: 'tool_call_update', toolCallId: id, status: 'completed' });
      ask('rm a.txt');
    }`;
  await page.goto(await serveAgent(serve, 'worker', { onPrompt: `ask('false')`, onMessage }));
  await say(page, 'Run');
  await button(page, 'Allow').dblclick();
  await expect(approval(page)).toContainText('rm a.txt');
  await expect(page.locator('.toast')).toBeHidden();

  await button(page, 'New conversation').click();
  await page.reload();
  await expect(list(page)).toContainText(['Needs you']);
  await list(page).click();
  await expect(approval(page)).toContainText('rm a.txt');
  await expect(cards(page)).toHaveText([/false.*Ran/s, /rm a.txt.*Pending/s]);

  await page.getByRole('button', { name: 'Context' }).click();
  await button(page, 'Clear').click();
  await expect(page.getByRole('dialog')).toContainText('keeps its own copy');
  await button(page, 'Cancel').click();

  await clickInList(page, 'Run', 'Delete');
  await expect(page.getByRole('dialog')).toContainText('keeps its own copy');
  await button(page, 'Cancel').click();

  await serve.stop('SIGKILL');
  await expect(cards(page).last()).toContainText('Unfinished');
  await expect(approval(page)).toBeHidden();
});

/** Has modes and models, and answers with the two that are chosen. */
const WITH_CHOICES: Script = {
  setup: `let [mode, model] = ['default', 'small']`,
  session: `{
    modes: { currentModeId: mode, availableModes: ['default', 'plan', 'yolo'].map((id) => ({ id, name: id })) },
    models: { currentModelId: model, availableModels: ['small', 'large'].map((modelId) => ({ modelId, name: modelId })) },
  }`,
  onPrompt: `finish(mode + ' ' + model)`,
  onMessage: `
    if (method === 'session/set_mode') { mode = params.modeId; send({ id, result: {} }); }
    if (method === 'session/set_model') { model = params.modelId; send({ id, result: {} }); }`,
};

test("an agent's mode and model are chosen, and outlast a reload and a restart of the agent", async ({
  page,
  serve,
}) => {
  await page.goto(await serveAgent(serve, 'worker', WITH_CHOICES));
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
