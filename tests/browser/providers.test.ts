import { call, expect } from './fixtures.js';
import { KEY, test } from './serve.js';
import { button, expectAnswer, say } from './visitor.js';

// Each provider has its own key, or none. Naming `serve` makes this run after that fixture, which
// requires the server's key.
test.beforeEach(({ mock, serve: _ }) => mock.configure({ requiredKey: null, keyless: true }));

test("a conversation moves to another provider, which is not sent the first one's key", async ({
  page,
  mock,
  serve,
}) => {
  await mock.reply({ text: 'Hello' }, call('current_time', {}), { text: 'It is late' });
  await page.goto(await serve.start());
  await button(page, 'Settings').click();
  await page.getByLabel('API key').fill('gemini-key');
  await page.getByLabel('Base URL').fill(mock.url);
  await button(page, 'Save').click();
  await say(page, 'Hi');
  await expectAnswer(page, 'Hello');

  await button(page, 'Settings').click();
  await page.getByLabel('Provider').selectOption('Ollama');
  await expect(page.getByLabel('API key')).toHaveValue('');
  await page.getByLabel('Model', { exact: true }).fill('local');
  await page.getByLabel('Base URL').fill(mock.url);
  await button(page, 'Save').click();
  await say(page, 'What time is it?');
  await expectAnswer(page, 'It is late');

  const request = await mock.lastRequest();
  expect(request).toMatchObject({ path: '/v1/chat/completions', json: { model: 'local' } });
  expect(JSON.stringify(request)).toContain('Hello');
  expect(JSON.stringify(request)).not.toContain('gemini-key');
  await page.getByRole('button', { name: 'Context' }).click();
  await expect(page.locator('#context')).toContainText('of 2,048 tokens');
});

for (const [provider, version, path] of [
  ['ollama', '', '/v1/chat/completions'],
  ['openai-compatible', '/v1', '/v1/chat/completions'],
  ['anthropic', '', '/v1/messages'],
] as const) {
  test(`the page reaches ${provider} through the proxy, which keeps Gemini's key from it`, async ({
    page,
    mock,
    serve,
  }) => {
    await mock.reply({ text: 'Hello' });
    await page.goto(
      await serve.start(
        '--provider',
        provider,
        '--base-url',
        mock.url + version,
        '--model',
        'local',
      ),
    );

    await say(page, 'Hi');

    await expectAnswer(page, 'Hello');
    const request = await mock.lastRequest();
    expect(request).toMatchObject({ path, json: { model: 'local' } });
    expect(JSON.stringify(request.headers)).not.toContain(KEY);
  });
}
