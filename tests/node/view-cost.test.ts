// A view's updates leave the wasm as JSON, so these tests measure its length rather than time.

import { isDeepStrictEqual } from 'node:util';
import { type ChatOptions, confirmed, openChat } from 'turnkeep';
import { expect, test } from './fixtures.js';

const WORDS = 'word '.repeat(20);
const CALL = { functionCall: { name: 'look' } };

/** For each scenario, the replies of a turn of some size. A reply is a list of events' parts. */
const SCENARIOS: Record<string, (size: number) => object[][]> = {
  text: (size) => [Array(size).fill({ text: WORDS })],
  thoughts: (size) => [[...Array(size).fill({ text: WORDS, thought: true }), { text: 'Done' }]],
  'tool rounds': (size) => [...Array(size).fill([{ text: WORDS }, CALL]), [{ text: 'Done' }]],
  'calls in one reply': (size) => [Array(size).fill(CALL), [{ text: 'Done' }]],
  'guarded rounds': (size) => [
    ...Array.from({ length: size }, (_, n) => [{ functionCall: { name: 'book', args: { n } } }]),
    [{ text: 'Done' }],
  ],
};

/** Plays a turn under a subscribed view, and gives the length of all its updates. */
async function play(replies: object[][], options: ChatOptions = {}, isChecked = false) {
  const pause = () => new Promise(setImmediate);
  async function fetch() {
    const parts = [...(replies.shift() ?? [])];
    const body = new ReadableStream({
      async pull(stream) {
        await pause();
        const content = { parts: parts.splice(0, 1) };
        const event = { candidates: [{ content, finishReason: parts[0] ? undefined : 'STOP' }] };
        stream.enqueue(Buffer.from(`data: ${JSON.stringify(event)}\n\n`));
        if (!parts[0]) stream.close();
      },
    });
    return new Response(body);
  }
  const run = () => pause().then(() => WORDS);
  const chat = await openChat({
    ...{ apiKey: 'test-key', fetch, maxRounds: 1000, compaction: false, ...options },
    judge: ({ questions }) =>
      Object.fromEntries(Object.keys(questions).map((id) => [id, { probability: 1 }])),
    tools: {
      look: { description: 'Looks', run },
      book: { description: 'Books', parameters: { type: 'object' }, when: confirmed(), run },
    },
  });
  const wrong: unknown[] = [];
  chat.view().subscribe(({ entries }) => {
    const isRight = !isChecked || isDeepStrictEqual(entries, chat.transcript());
    if (!isRight) wrong.push(entries);
  });

  let length = 0;
  const { parse } = JSON;
  JSON.parse = (text) => {
    if (text.startsWith('{"kept"')) length += text.length;
    return parse(text);
  };
  const end = await chat.send('Go').result.finally(() => (JSON.parse = parse));
  expect([end.status, wrong]).toEqual(['done', []]);
  expect(chat.view().getSnapshot().entries).toEqual(chat.transcript());
  expect(length).toBeGreaterThan(0);
  return length;
}

for (const [name, replies] of Object.entries(SCENARIOS)) {
  test(`ten times the ${name} cost a view ten times as much`, async () => {
    expect(await play(replies(200))).toBeLessThan(12 * (await play(replies(20))));
  });

  test(`every snapshot is the transcript of its moment: ${name}`, async () => {
    const decisions = { polite: { type: 'boolean', instructions: 'Polite?' } } as const;
    await play(replies(4), { decisions }, true);
  });
}

test('a turn after 2,000 messages costs a view no more than the first', async ({ mock, open }) => {
  await mock.reply({ text: 'Hello' });
  const chat = await open();
  await chat.send('Hi').result;
  const [header, ...turn] = new TextDecoder().decode(chat.historyBytes()).split(/(?<=\n)/);
  const turns = Array.from({ length: 1000 }, (_, index) =>
    turn.join('').replace('"turn":1', `"turn":${index + 1}`),
  );
  const history = new TextEncoder().encode(header + turns.join(''));
  const reply = () => [[{ text: 'One' }, { text: 'Two' }]];
  expect(await play(reply(), { history })).toBeLessThan(2 * (await play(reply())));
});
