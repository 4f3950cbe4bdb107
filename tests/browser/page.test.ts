// A first visit to the chat page: the key, a conversation, and reloads.

import { call, expect, hangAfter, test } from './fixtures.js';
import {
  box,
  button,
  cards,
  enterKey,
  expectAnswer,
  log,
  messages,
  saved,
  say,
} from './visitor.js';

test.beforeEach(async ({ page, pageUrl }) => {
  await page.goto(pageUrl);
  await expect(button(page, 'Add key')).toBeVisible();
});

test('it streams, runs a tool, stops, reloads and goes on', async ({ page, mock }) => {
  await mock.reply(
    call('current_time'),
    { stream: [{ text: 'It is ' }, { hold: 'rest' }, { text: 'teatime.' }, 'stop'] },
    hangAfter('Once upon a time'),
    { text: 'The end.' },
  );
  await enterKey(page, mock.url);
  await button(page, 'What time is it where I am?').click();
  await expect(cards(page)).toContainText(/current_time.*Done.*Europe\/Lisbon/s);
  await expect(log(page)).toContainText('It is');
  await mock.release('rest');
  await expectAnswer(page, 'It is teatime.');

  await box(page).fill('A story');
  await box(page).press('Enter');
  await expect(log(page)).toContainText('Once upon a time');
  await button(page, 'Stop').click();
  await mock.waitFor('disconnects', 1);
  await expectAnswer(page, 'Stopped');

  const before = await log(page).innerHTML();
  await page.reload();
  await expectAnswer(page, 'Stopped');
  expect(await log(page).innerHTML()).toBe(before);
  await say(page, 'Go on');
  await expectAnswer(page, 'The end.');
  expect((await mock.lastRequest()).body).toMatch(
    /Europe\/Lisbon.*teatime.*Once upon a time.*Go on/,
  );
});

test('a reload in mid-answer keeps the text so far', async ({ page, mock }) => {
  await mock.reply(hangAfter('Once upon a time'), { text: 'The end.' });
  await enterKey(page, mock.url);
  await say(page, 'A story');
  await expect.poll(() => saved(page)).toContain('Once upon a time');
  await page.reload();
  await expect(log(page)).toContainText(/Once upon a time.*was cut off/s);
  await say(page, 'Go on');
  await expectAnswer(page, 'The end.');
  expect((await mock.lastRequest()).body).toContain('Once upon a time');
  await expect(log(page)).not.toContainText('Send a message');
});

test('the key is stored only when asked for, and the transcript always', async ({ page, mock }) => {
  await mock.reply({ text: 'Hello' });
  await expect(page.getByRole('status')).toContainText('Add an API key');
  await enterKey(page, mock.url);
  await enterKey(page, mock.url, { remember: false });
  await say(page, 'Hi');
  await expectAnswer(page, 'Hello');
  const storage = await page.evaluate(() => JSON.stringify([localStorage, sessionStorage]));
  expect(storage + (await saved(page))).not.toContain('test-key');

  await page.reload();
  await expect(page.getByRole('status')).toContainText('Add an API key');
  await expect(messages(page)).toHaveText(['Hi', 'Hello']);
});

test('a wrong key says what to do, and the right one then works', async ({ page, mock }) => {
  await mock.configure({ requiredKey: 'test-key' });
  await mock.reply({ text: 'Hello' });
  await enterKey(page, mock.url, { key: 'wrong-key' });
  await say(page, 'Hi');
  await expectAnswer(page, 'Check the API key in Settings.');
  await enterKey(page, mock.url);
  await button(page, 'Retry').click();
  await expect(messages(page)).toHaveText(['Hi', 'Hello']);
});

test('a new conversation starts empty, and Back returns to the old one', async ({ page, mock }) => {
  await mock.reply({ text: 'Hello' }, { text: 'Fresh' });
  await enterKey(page, mock.url);
  await say(page, 'Hi');
  await expectAnswer(page, 'Hello');
  await button(page, 'New conversation').click();
  await expect(log(page)).toBeEmpty();
  await say(page, 'Anew');
  await expectAnswer(page, 'Fresh');
  expect((await mock.lastRequest()).json.contents).toHaveLength(1);
  await page.goBack();
  await expect(messages(page)).toHaveText(['Hi', 'Hello']);
});

test('it runs from a sub-path, and takes no setting from the address', async ({
  page,
  pageUrl,
}) => {
  const folder = `${pageUrl}some/folder/`;
  const strays: string[] = [];
  await page.route('**', async (route) => {
    const url = route.request().url();
    if (!url.startsWith(folder)) strays.push(url);
    await route.fulfill({ response: await route.fetch({ url: url.replace(folder, pageUrl) }) });
  });
  await page.goto(`${folder}?baseUrl=${pageUrl}&apiKey=theirs`);
  await button(page, 'Add key').click();
  await expect(page.getByLabel('Base URL')).toHaveValue('');
  await expect(page.getByLabel('API key')).toHaveValue('');
  expect(strays).toEqual([]);
  await page.unrouteAll({ behavior: 'wait' });
});
