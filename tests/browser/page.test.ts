import { call, expect, hangAfter, test } from './fixtures.js';
import {
  box,
  button,
  enterKey,
  expectAnswer,
  leases,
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
  await expect(page.getByRole('figure')).toContainText(/current_time.*Done.*Europe\/Lisbon/s);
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

test('a second tab reads, changes nothing, and can take over', async ({
  page,
  context,
  mock,
  pageUrl,
}) => {
  await mock.reply(hangAfter('Once upon a time'), { text: 'The end.' });
  await enterKey(page, mock.url);
  await say(page, 'A story');
  await expect.poll(() => saved(page)).toContain('Once upon a time');
  const before = await saved(page);

  const second = await context.newPage();
  await second.goto(pageUrl);
  await expect(second.getByRole('status')).toContainText('in use in another tab');
  await expect(messages(second)).toHaveText(['A story', 'Once upon a time']);
  await expect(box(second)).toBeDisabled();
  await expect(button(second, 'Edit')).toHaveCount(0);
  await second.getByRole('link', { name: 'A story' }).hover();
  await button(second, 'Delete').click();
  await second.getByRole('dialog').getByRole('button', { name: 'Delete' }).click();
  await expect(second.getByRole('alert')).toContainText('Close the other tab');
  await second.goBack();
  expect(await saved(second)).toBe(before);

  // A browser may hand over the focus before it ends the closed tab's lock.
  await second.evaluate(() => dispatchEvent(new Event('focus')));
  await expect(second.getByRole('status')).toContainText('in use in another tab');
  await page.close();
  await say(second, 'Go on');
  await expectAnswer(second, 'The end.');
});

test('a second tab takes over only once it has the focus', async ({ page, context, mock }) => {
  await mock.reply({ text: 'Hello' });
  await enterKey(page, mock.url);
  await say(page, 'Hi');
  await expectAnswer(page, 'Hello');

  const second = await context.newPage();
  await second.goto(page.url());
  await expect(second.getByRole('status')).toContainText('in use in another tab');
  // A headless tab never loses the focus.
  await second.evaluate(() => {
    document.hasFocus = () => {
      sessionStorage.looks = Number(sessionStorage.looks ?? 0) + 1;
      return 'hasFocus' in sessionStorage;
    };
  });
  await page.close();
  await expect.poll(() => leases(second)).toBe(0);
  await second.evaluate(() => sessionStorage.removeItem('looks'));
  await second.waitForFunction(() => sessionStorage.looks >= 2);
  await expect(box(second)).toBeDisabled();

  await second.evaluate(() => sessionStorage.setItem('hasFocus', ''));
  await expect(box(second)).toBeEnabled();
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

test('what the model says stays text', async ({ page, mock }) => {
  const markup = '<img src="x"><b>bold</b>';
  await mock.reply(call('current_time', { timeZone: markup }), { text: markup });
  await enterKey(page, mock.url);
  await say(page, 'Hi');
  await expect(messages(page)).toHaveText(['Hi', markup]);
  await expect(page.getByRole('figure')).toContainText('Failed');
  await expect(log(page).locator('img, b')).toHaveCount(0);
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

test('an approval spells out what would hide or reorder text', async ({ page, mock }) => {
  await mock.reply(call('write_note', { name: 'a\u202etxt.sh', text: 'rm\u200b -r\r\n' }));
  await enterKey(page, mock.url);
  await say(page, 'Hi');
  const approval = page.getByRole('region', { name: 'Approval' });
  await expect(approval).toContainText('a\\u{202e}txt.sh');
  await expect(approval.locator('ins')).toHaveText('+rm\\u{200b} -r␍');
});

test("a card spells out what hides in a call's name and result", async ({ page, mock }) => {
  await mock.reply(call('read\u202e'), { text: 'Sorry' });
  await enterKey(page, mock.url);
  await say(page, 'Hi');
  await expectAnswer(page, 'Sorry');
  await expect(page.locator('.tool code')).toHaveText('read\\u{202e}');
  await expect(page.locator('.tool dd')).toContainText('no tool `read\\u{202e}`');
});

test('a name in an error is set as code', async ({ page, mock }) => {
  await enterKey(page, mock.url);
  await button(page, 'Settings').click();
  await page.getByRole('dialog').getByLabel('Model').fill('no such!');
  await button(page, 'Save').click();
  await expect(page.getByRole('status').getByRole('code')).toHaveText('no such!');
  await expect(page.getByRole('status')).not.toContainText('`');
});
