// The page runs the conversation, and `turnkeep serve` adds the key to its requests.

import { expect, hangAfter } from './fixtures.js';
import { KEY, test } from './serve.js';
import { button, enterKey, expectAnswer, log, saved, say } from './visitor.js';

test('the page chats with no key, and is never shown the one that is used', async ({
  page,
  mock,
  serve,
}) => {
  const traffic: string[] = [];
  await page.route('**', async (route) => {
    const [request, response] = [route.request(), await route.fetch()];
    const headers = JSON.stringify([await request.allHeaders(), response.headers()]);
    traffic.push(`${request.url()} ${headers} ${request.postData()} ${await response.text()}`);
    await route.fulfill({ response });
  });
  await mock.reply({ text: 'Hello' }, { apiError: { status: 403, message: `Bad API key ${KEY}` } });
  await page.goto(await serve.start());
  await say(page, 'Hi');
  await expectAnswer(page, 'Hello');
  expect((await mock.lastRequest()).headers['x-goog-api-key']).toBe(KEY);
  await say(page, 'Again');
  await expectAnswer(page, 'such as GEMINI_API_KEY, where turnkeep serve runs');
  await page.unrouteAll({ behavior: 'wait' });

  const storage = await page.evaluate(() => JSON.stringify([localStorage, sessionStorage]));
  expect(traffic.join()).toContain('Bad API key [hidden]');
  expect([...traffic, storage, await saved(page)].join().includes(KEY)).toBe(false);
});

test('the smaller server of a first run adds the key too, and answers all that the page asks', async ({
  page,
  mock,
  serve,
}) => {
  const refused: string[] = [];
  page.on('response', (response) => response.ok() || refused.push(response.url()));
  await mock.reply({ text: 'Hello' });
  const link = await serve.startProgram('turnkeep-page-server');
  await page.goto(link);
  await say(page, 'Hi');
  await expectAnswer(page, 'Hello');
  expect((await mock.lastRequest()).headers['x-goog-api-key']).toBe(KEY);
  expect(refused).toEqual([]);
  const withoutToken = await fetch(new URL('/v1beta/interactions', link), { method: 'POST' });
  expect(withoutToken.status).toBe(401);
  expect(await serve.stop('SIGTERM')).toBe(130);
});

test('Stop aborts the call to the API', async ({ page, mock, serve }) => {
  await mock.reply(hangAfter('Once upon a time'));
  await page.goto(await serve.start());
  await say(page, 'A story');
  await expect(log(page)).toContainText('Once upon a time');
  await button(page, 'Stop').click();
  await mock.waitFor('disconnects', 1);
});

test('the token is needed once, leaves the address, and is not displaced by a wrong one', async ({
  page,
  context,
  mock,
  serve,
}) => {
  await mock.reply({ text: 'Hello' });
  const link = await serve.start();
  const { origin } = new URL(link);
  await page.goto(origin);
  await expect(page.getByText('open the link that turnkeep serve printed')).toBeVisible();
  await page.goto(link);
  await expect(button(page, 'What time is it where I am?')).toBeVisible();
  expect(page.url()).not.toContain('token');
  await page.close();

  const second = await context.newPage();
  await second.goto(`${origin}/#token=wrong`);
  await say(second, 'Hi');
  await expectAnswer(second, 'Hello');
});

test('a tab that outlives its server is told to open the new link, not to check a key', async ({
  page,
  serve,
}) => {
  await page.goto(await serve.start());
  await expect(button(page, 'What time is it where I am?')).toBeVisible();
  await serve.stop();
  await serve.start();
  await say(page, 'Hi');
  await expectAnswer(page, 'pen the link that turnkeep serve printed');
  await expect(log(page)).not.toContainText('Check the key');
});

test("a server with no key offers the demo, and takes the visitor's own", async ({
  page,
  mock,
  serve,
}) => {
  await mock.reply({ text: 'Hello' });
  Object.assign(serve.env, { GEMINI_API_KEY: undefined, GOOGLE_GEMINI_BASE_URL: undefined });
  await page.goto(await serve.start());
  await expect(button(page, 'Try the demo, no key needed')).toBeVisible();
  await enterKey(page, mock.url, { key: KEY });
  await say(page, 'Hi');
  await expectAnswer(page, 'Hello');
});
