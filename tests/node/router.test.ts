// Choosing the model and thinking level of one turn.

import { type Overrides, openDecisions } from 'turnkeep';
import { expect, test } from './fixtures.js';

const LITE = 'gemini-flash-lite-latest';
const DEFAULT = 'gemini-flash-latest';

test('a router picks the model and thinking of each turn from a score', async ({ mock, open }) => {
  await mock.reply({ text: 'Hello' }, { text: 'QED' });
  await mock.decide({ answers: { effort: 0 } }, { answers: { effort: 1 } });
  const bank = await openDecisions({
    apiKey: 'test-key',
    baseUrl: mock.url,
    decisions: { effort: { type: 'score', instructions: 'How hard?', criteria: ['easy', 'hard'] } },
  });
  const chat = await open({
    thinking: 'high',
    async router({ content }) {
      const text = JSON.stringify(content);
      const { answers } = await bank.ask(['effort'], [{ speaker: 'caller', text }]);
      return answers[0]?.value === 0 ? { model: LITE, thinking: 'low' } : undefined;
    },
  });
  await chat.send('Hi').result;
  await chat.send('Prove it').result;
  const { requests, decisions } = await mock.report();
  expect(requests).toMatchObject([
    { model: LITE, body: expect.stringMatching(/"thinkingLevel":"low"/i) },
    { model: DEFAULT, body: expect.stringMatching(/"thinkingLevel":"high"/i) },
  ]);
  expect(decisions[1]?.json.input).toContain('Prove it');
});

const failures: [string, () => unknown][] = [
  ['throws', () => Promise.reject(new Error('no route'))],
  ['returns a string', () => LITE],
  ['misspells a key', () => ({ model: LITE, thinkng: 'low' })],
];
for (const [name, router] of failures) {
  test(`a router that ${name} leaves the turn as configured`, async ({ mock, open }) => {
    await mock.reply({ text: 'Hello' });
    const chat = await open({ router: router as () => Overrides });
    expect((await chat.send('Hi').result).status).toBe('done');
    expect((await mock.lastRequest()).model).toBe(DEFAULT);
  });
}

test('overrides last for one turn', async ({ mock, open }) => {
  await mock.reply({ text: 'One' }, { text: 'Two' });
  const chat = await open();
  chat.setModelOverride(LITE);
  chat.setThinkingOverride('low');
  await chat.send('1').result;
  await chat.send('2').result;
  const { requests } = await mock.report();
  expect(requests.map(({ model, body }) => [model, body.includes('thinkingLevel')])).toEqual([
    [LITE, true],
    [DEFAULT, false],
  ]);
});
