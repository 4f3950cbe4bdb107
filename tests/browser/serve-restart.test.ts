// What the page does when `turnkeep serve` stops, and when it is back.

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, hangAfter } from './fixtures.js';
import { REFUSED } from './samples.js';
import { test } from './serve.js';
import {
  box,
  button,
  cards,
  expectAnswer,
  list,
  log,
  messages,
  say,
  sessionOf,
  versions,
} from './visitor.js';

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

test('a bridged answer keeps its versions, and goes on after the server was killed', async ({
  page,
  mock,
  serve,
}) => {
  await mock.reply({ text: 'Pear' }, REFUSED, { text: 'Plum' }, hangAfter('It is'), {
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
  const session = sessionOf(page);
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
  await expect(cards(page)).toHaveText([/Done/]);
});
