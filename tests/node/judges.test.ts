import { confirmed, type DecisionModel, type DecisionRequest, decided, not } from 'turnkeep';
import { containing, deferred, expect, results, test } from './fixtures.js';

const run = () => 'done';
const decisions = { angry: { type: 'boolean', instructions: 'Is the user angry?' } } as const;

/** `book` needs a yes from the judge, and `joke` needs a no. */
const tools = {
  book: { description: 'Books', when: confirmed(), run },
  joke: { description: 'Jokes', when: not(decided('angry')), run },
};
const replies = [
  {
    calls: [
      { name: 'book', args: {} },
      { name: 'joke', args: {} },
    ],
  },
  { text: 'Ok' },
];
const both = (result: unknown[]) => [result, result];

test('a judge function gets the lines, their text and the questions', async ({ mock, open }) => {
  await mock.reply({ text: 'At seven?' }, ...replies);
  const requests: DecisionRequest[] = [];
  const judge: DecisionModel = async (request) => {
    requests.push(request);
    return { 'confirmed:book': { probability: 0.99 }, angry: { probability: 0.01 } };
  };
  const chat = await open({ tools, decisions, judge: { model: judge, historyTurns: 2 } });
  await chat.send('A table').result;
  expect(await results(chat.send('Yes'))).toEqual(both(['ok', 'done']));
  expect(requests).toEqual([
    {
      lines: [
        { speaker: 'agent', text: 'At seven?' },
        { speaker: 'caller', text: 'Yes' },
      ],
      text: containing('{"speaker":"user","text":"Yes"}'),
      questions: {
        angry: decisions.angry,
        'confirmed:book': expect.objectContaining({ instructions: containing('Tool: book') }),
      },
    },
  ]);
  expect((await mock.report()).decisions).toEqual([]);
});

test('a chat model can be the judge', async ({ mock, open }) => {
  const verdict = { 'confirmed:book': { probability: 0.99 }, angry: { probability: 0.01 } };
  await mock.reply(...replies.toSpliced(1, 0, { text: JSON.stringify(verdict) }));
  const chat = await open({ tools, decisions, judge: { chatModel: 'gemini-pro-latest' } });
  expect(await results(chat.send('Yes'))).toEqual(both(['ok', 'done']));
  expect((await mock.report()).requests[1]?.model).toBe('gemini-pro-latest');
});

const faults: [string, object[], number, string][] = [
  ['down', Array(4).fill({ apiError: { status: 503, message: 'Busy' } }), 60_000, 'unavailable'],
  ['slow', [{ noul: 0.99, hangHeaders: true }], 1000, 'did not answer in 1 s'],
];
for (const [fault, answers, timeoutMs, words] of faults) {
  test(`nothing runs while the judge is ${fault}, even under \`not\``, async ({ mock, open }) => {
    await mock.reply(...replies);
    await mock.decide(...answers);
    const chat = await open({ tools, decisions, judge: { timeoutMs } });
    expect(await results(chat.send('Yes'))).toEqual(both(['refused', containing(words)]));
  });
}

test('a judge function that is too slow is aborted, and its late yes runs nothing', async ({
  mock,
  open,
}) => {
  await mock.reply(...replies);
  const [aborted, abort] = deferred();
  const model: DecisionModel = async (_, { signal }) => {
    signal.onabort = () => abort();
    await aborted;
    return { 'confirmed:book': { probability: 1 }, angry: { probability: 0 } };
  };
  const chat = await open({ tools, decisions, judge: { model, timeoutMs: 20 } });
  expect(await results(chat.send('Yes'))).toEqual(both(['refused', containing('did not answer')]));
  await aborted;
});

const each = (answer: unknown) => () => ({ 'confirmed:book': answer, angry: answer });
const oddities: [string, () => unknown, string][] = [
  ['throws', () => JSON.parse('{'), 'unavailable'],
  ['rejects with nothing', () => Promise.reject(), 'unavailable'],
  ['returns nothing', () => {}, 'not undefined'],
  ['returns true', () => true, 'not boolean'],
  ['returns a Map', () => new Map(), 'not Map'],
  ['returns a cycle', each(globalThis), 'unavailable'],
  ['leaves the questions out', () => ({ other: { probability: 1 } }), 'no answer'],
  ['answers true', each(true), 'no answer'],
  ['answers NaN', each({ probability: Number.NaN }), 'no answer'],
  ['answers a number as text', each({ probability: '1' }), 'no answer'],
  ['refuses', each({ type: 'refusal' }), 'refused to answer'],
  ['answers above 1', each({ probability: 99 }), 'ask them'],
  ['answers below 0', each({ probability: -1 }), 'ask them'],
  ['answers with an option', each({ choice: 'yes', confidence: 1 }), 'ask them'],
];
for (const [name, judge, words] of oddities) {
  test(`nothing runs when the judge function ${name}`, async ({ mock, open }) => {
    await mock.reply(...replies);
    const turn = (await open({ tools, decisions, judge: judge as DecisionModel })).send('Yes');
    expect(await results(turn)).toEqual(both(['refused', containing(words)]));
    expect((await turn.result).status).toBe('done');
  });
}
