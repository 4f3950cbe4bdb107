import type { Page } from '@playwright/test';
import { expect, test } from './fixtures.js';
import {
  box,
  button,
  enterKey,
  expectAccessible,
  expectAnswer,
  log,
  messages,
  say,
} from './visitor.js';

const model = (page: Page) => page.getByLabel('Model', { exact: true });

test.beforeEach(async ({ page, pageUrl, mock }) => {
  await page.goto(pageUrl);
  await enterKey(page, mock.url);
});

test('a system instruction is sent, and remembered', async ({ page, mock }) => {
  await mock.reply({ text: 'Olá' });
  await button(page, 'Settings').click();
  await page.getByLabel('System instruction').fill('Be brief.\nUse Portuguese.');
  await button(page, 'Save').click();
  await page.reload();
  await say(page, 'Hi');
  await expectAnswer(page, 'Olá');
  const { systemInstruction } = (await mock.lastRequest()).json;
  expect(systemInstruction).toMatchObject({ parts: [{ text: 'Be brief.\nUse Portuguese.' }] });
});

const OTHER_MODELS = { data: [{ id: 'small' }, { id: 'text-embedding' }, { id: 'large' }] };
const GEMINI_MODELS = {
  models: Object.entries({
    small: 'generateContent',
    other: 'predict',
    large: 'generateContent',
  }).map(([name, method]) => ({ name: `models/${name}`, supportedGenerationMethods: [method] })),
};

for (const [provider, version, path, header, json] of [
  ['Gemini', '', '/v1beta/models', 'x-goog-api-key', GEMINI_MODELS],
  ['Anthropic', '', '/v1/models', 'x-api-key', OTHER_MODELS],
  ['OpenAI-compatible', '/v1/', '/v1/models', 'authorization', OTHER_MODELS],
] as const) {
  test(`${provider} lists its models, for Settings and for the next turn`, async ({
    page,
    mock,
  }) => {
    await mock.reply({ text: 'Hello' });
    await page.route(
      (url) => url.href.split('?')[0] === mock.url + path,
      (route) =>
        route.fulfill(
          route.request().headers()[header]?.endsWith('right') ? { json } : { status: 401 },
        ),
    );
    await button(page, 'Settings').click();
    await page.getByLabel('Provider').selectOption(provider);
    await page.getByLabel('Base URL').fill(mock.url + version);
    await button(page, 'List the models').click();
    await expect(page.getByRole('dialog')).toContainText('401. Check the API key.');
    await page.getByLabel('API key').fill('right');
    await button(page, 'List the models').click();
    await button(page, 'small').click();
    await expect(model(page)).toHaveValue('small');
    await button(page, 'Save').click();

    const menu = page.getByLabel('Model for the next turn');
    await expect(menu.getByRole('option')).toHaveText(['small', 'large']);
    await menu.selectOption('large');
    await say(page, 'Hi');
    await expectAnswer(page, 'Hello');
    expect((await mock.lastRequest()).model).toBe('large');
  });
}

test("each provider's settings are kept, until Remember is unchecked", async ({ page, mock }) => {
  await button(page, 'Settings').click();
  await page.getByLabel('Provider').selectOption('Ollama');
  await model(page).fill('local');
  await button(page, 'Save').click();
  await page.reload();
  await button(page, 'Settings').click();
  await page.getByLabel('Provider').selectOption('Gemini');
  await expect(page.getByLabel('API key')).toHaveValue('test-key');
  await expect(page.getByLabel('Base URL')).toHaveValue(mock.url);
  await page.getByLabel('Provider').selectOption('Ollama');
  await expect(model(page)).toHaveValue('local');
  await page.getByLabel('Remember').uncheck();
  await button(page, 'Save').click();
  expect(await page.evaluate(() => JSON.stringify(localStorage))).not.toContain('test-key');
});

test('an error gives one piece of advice, worded for the page', async ({ page, mock }) => {
  const cases = [
    [404, 'No such model', 'The model is unknown or retired. Choose another model in Settings.'],
    [402, 'Pay first', 'Pay first. Add credit to the account.'],
    [400, 'Unknown name "x" in tools[0]', 'Choose another model in Settings.'],
    [429, 'Over the spending cap', 'cap. Raise the spending cap at https://ai.studio/spend.'],
    [
      403,
      'Bad; see https://example.com/a.',
      'a. Check the API key in Settings. You can get one at https://aistudio.google.com/apikey.',
    ],
  ] as const;
  const problem = log(page).locator('.problem p').last();
  for (const [status, message, ending] of cases) {
    await mock.reply({ apiError: { status, message } });
    await say(page, 'Hi');
    await expectAnswer(page, message);
    expect((await problem.textContent())?.slice(-ending.length).toLowerCase()).toBe(
      ending.toLowerCase(),
    );
    await expect(problem).not.toContainText(/; (check|try|add|raise|change)/);
  }
  const addresses = await problem
    .getByRole('link')
    .evaluateAll((all) => all.map((link) => link.getAttribute('href')));
  expect(addresses).toEqual(['https://example.com/a', 'https://aistudio.google.com/apikey']);
  await expectAccessible(page);
  await problem.getByRole('button', { name: 'Open Settings' }).click();
  await expect(page.getByLabel('API key')).toBeVisible();
});

test('Remember and Save are in sight in a short window', async ({ page, pageUrl }) => {
  await page.setViewportSize({ width: 1280, height: 600 });
  await page.goto(pageUrl);
  await button(page, 'Settings').click();
  await expect(page.getByLabel('Remember')).toBeInViewport();
  await expect(button(page, 'Save')).toBeInViewport();
});

test('settings that are saved in mid-answer wait for its end', async ({ page, mock }) => {
  const story = [{ text: 'Once upon' }, { hold: 'rest' }, { text: ' a time' }, 'stop'];
  await mock.reply({ stream: story }, { text: 'The end' });
  await say(page, 'A story');
  await expect(log(page)).toContainText('Once upon');
  await enterKey(page, mock.url, { key: 'new-key' });
  await expect(page.getByRole('status')).toContainText('new settings apply once');
  await box(page).fill('Go on');
  await button(page, 'Interrupt and send').click();
  await expect(page.getByRole('alert')).toContainText('Wait for it, or stop it');

  await mock.release('rest');
  await expectAnswer(page, 'Once upon a time');
  // The conversation reopens with the new settings just after the answer, and nothing shows when.
  await expect(async () => {
    await button(page, 'Send').click({ timeout: 1000 });
    await expect(box(page)).toHaveValue('', { timeout: 1000 });
  }).toPass();
  await expect(messages(page)).toHaveText(['A story', 'Once upon a time', 'Go on', 'The end']);
  expect((await mock.lastRequest()).headers['x-goog-api-key']).toBe('new-key');
});

test('a name in an error is shown as code', async ({ page }) => {
  await button(page, 'Settings').click();
  await page.getByRole('dialog').getByLabel('Model').fill('no such!');
  await button(page, 'Save').click();
  await expect(page.getByRole('status').getByRole('code')).toHaveText('no such!');
  await expect(page.getByRole('status')).not.toContainText('`');
});
