// The page with a real model, in a conversation that began on Gemini, which the mock plays.

import { expect } from '../browser/fixtures.js';
import { test } from '../browser/serve.js';
import { button, enterKey, expectAnswer, log, messages, say } from '../browser/visitor.js';

for (const provider of ['Ollama', 'Anthropic']) {
  test(`a conversation from Gemini goes on with ${provider}`, async ({ page, mock, serve }) => {
    async function ask(question: string, answer: RegExp) {
      const before = await messages(page).count();
      await say(page, question);
      await expect(messages(page).nth(before + 1)).toBeVisible();
      await expect(log(page)).toHaveAttribute('aria-busy', 'false');
      await expect(messages(page).last()).toContainText(answer);
    }
    async function beginStory() {
      const before = await messages(page).count();
      await say(page, 'Tell me a long story about a lighthouse. Use no function.');
      await expect(messages(page).nth(before + 1)).toContainText(/(\S+ ){8}/);
    }

    // The answers must be repeatable, and the page has no setting for the temperature.
    await page.route('http://127.0.0.1:11434/v1/**', (route) =>
      route.continue({ postData: { ...route.request().postDataJSON(), temperature: 0 } }),
    );
    await mock.configure({ requiredKey: null });
    await mock.reply({ text: 'Hello, Ada.' });
    await page.goto(await serve.start());
    await enterKey(page, mock.url);
    await say(page, 'My name is Ada.');
    await expectAnswer(page, 'Hello, Ada.');

    await button(page, 'Settings').click();
    await page.getByLabel('Provider').selectOption(provider);
    await page.getByLabel('Model', { exact: true }).fill('smollm2');
    await page.getByLabel('Base URL').fill('http://127.0.0.1:11434');
    await button(page, 'Save').click();

    await ask('What time is it in Asia/Tokyo? Call current_time.', /\d:\d\d/);
    await expect(page.getByRole('figure')).toContainText(/current_time.*Done/s);

    await beginStory();
    await button(page, 'Stop').click();
    await expectAnswer(page, 'Stopped');

    await beginStory();
    await page.reload();
    await expect(log(page)).toHaveAttribute('aria-busy', 'false');

    await page.getByRole('button', { name: 'Context' }).click();
    await button(page, 'Compact').click();
    await expect(page.locator('#context [aria-live]')).not.toBeEmpty();
    await expect(page.locator('#context')).toContainText('Compacted.');
    await page.keyboard.press('Escape');
    await ask('What is my name? Answer in one word, and use no function.', /Ada/);
  });
}
