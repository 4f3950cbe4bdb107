// Questions that wait for an answer. `tests/conversation` tests the rules, and these tests cover
// the JavaScript API.

import { type ChatOptions, confirmed, openChat } from 'turnkeep';
import { scriptedJudge, scriptedModel } from 'turnkeep/testing';
import { z } from 'zod';
import { apart } from './apart.js';
import { collect, deferred, expect, failure, results, test } from './fixtures.js';

const KETTLE = { item: 'the kettle', cents: 2500 };
const REFUND = { calls: [{ name: 'refund', args: KETTLE }] };

/** Opens the conversation in `folder` in a new process, where the model gives `replies`. */
function visit(folder: string, job: 'ask' | 'hang' | 'answer', replies: (string | object)[]) {
  return apart({ folder, job, replies }, async ({ folder, job, replies }) => {
    const { confirmed, openChat, readTranscript } = await import('turnkeep');
    const { scriptedJudge, scriptedModel } = await import('turnkeep/testing');
    const { z } = await import('zod');
    const [id, store] = ['order', (await import('turnkeep/node')).fileStore(folder)];
    const [description, parameters] = ['Acts', z.object({ item: z.string(), cents: z.number() })];
    const runs: unknown[] = [];
    const run = (args: unknown) => runs.push(args) && 'Refunded';
    const usd = (cents: number) => `$${(cents / 100).toFixed(2)}`;
    const model = scriptedModel(replies);
    const stored = await store.load(id);
    const read = stored && (await readTranscript(stored.bytes)).at(-1)?.toolCalls[0]?.pending;

    const chat = await openChat({
      ...model,
      judge: scriptedJudge(() => false),
      id,
      store,
      onPermission: job === 'hang' ? () => process.exit(void console.log('{}')) : 'later',
      tools: {
        refund: {
          description,
          parameters,
          run,
          when: confirmed({ ask: true }),
          describe: (a) => `Refund ${usd(a.cents)} for ${a.item}`,
        },
        escalate: { description, parameters, run, approver: 'staff' },
      },
    });

    const turn = chat.send('Refund the kettle', { id: 'm7', after: 6 });
    const sent = (await turn.result).status;
    const [question] = chat.pending();
    if (job === 'ask' || !question) return { sent, question, runs };
    const answered = await chat.answer(question.id, true, { by: 'u1' }).result;
    const resumed = await chat.resume()?.result;
    const { ruling } = chat.transcript()[1]?.toolCalls[0] ?? {};
    return { sent, question, read, runs, text: answered.text, resumed, by: ruling?.answeredBy };
  });
}

test('a question that one process leaves open is answered by the next, once', async () => {
  const folder = test.info().outputPath();
  const { question, ...asked } = await visit(folder, 'ask', [REFUND]);
  expect(asked).toEqual({ sent: 'waiting', runs: [] });
  expect(question).toEqual({
    id: expect.any(String),
    name: 'refund',
    args: KETTLE,
    title: 'Refund $25.00 for the kettle',
    reason: expect.stringContaining('consent'),
    turn: 1,
    expiresAt: expect.any(Number),
    since: [],
  });

  // Each visit sends the message again, which starts nothing.
  expect(await visit(folder, 'answer', ['It is refunded.'])).toEqual({
    sent: 'waiting',
    question,
    read: question,
    runs: [KETTLE],
    text: 'It is refunded.',
    by: 'u1',
  });
  expect(await visit(folder, 'answer', [])).toEqual({ sent: 'waiting', runs: [] });
});

test('a question that a handler had open when its process died is still open', async () => {
  const folder = test.info().outputPath();
  await visit(folder, 'hang', [REFUND]);
  expect(await visit(folder, 'answer', ['Done'])).toMatchObject({ runs: [KETTLE], text: 'Done' });
});

/** A shop whose model gives `replies`. `runs` has the arguments of each call that ran. */
async function shop(replies: Parameters<typeof scriptedModel>[0], options: ChatOptions = {}) {
  const runs: unknown[] = [];
  const tool = { description: 'Acts', run: (args: unknown) => runs.push(args) && 'Done' };
  const chat = await openChat({
    ...scriptedModel(replies),
    judge: scriptedJudge(({ said }) => said === 'Yes'),
    onPermission: 'later',
    tools: {
      refund: { ...tool, when: confirmed({ ask: true }) },
      escalate: { ...tool, approver: 'staff' },
    },
    ...options,
  });
  const asked = async (text = 'Help') => {
    await chat.send(text).result;
    return chat.pending()[0]?.id as string;
  };
  return { chat, runs, asked };
}

test('the view has the open questions, also once the chat is closed', async () => {
  const { chat, asked } = await shop([REFUND, 'Refunded', REFUND]);
  const [view, [emptied, empty]] = [chat.view(), deferred()];
  const id = await asked();
  const { pending, entries } = view.getSnapshot();
  expect(pending).toEqual(chat.pending());
  expect(entries[1]?.toolCalls[0]?.pending).toEqual(pending[0]);
  expect(Object.isFrozen(pending[0])).toBe(true);

  view.subscribe(({ pending }) => pending.length === 0 && empty());
  await Promise.all([chat.answer(id, true).result, emptied]);
  expect(view.getSnapshot().entries).toEqual(chat.transcript());

  await asked('Again');
  await chat.close();
  expect(chat.pending()).toHaveLength(1);
  expect(view.getSnapshot().pending).toEqual(chat.pending());
  expect(() => chat.answer(id, false)).toThrow(failure('closed'));
  expect(() => chat.resume()).toThrow(failure('closed'));
});

test('the text of a turn that waits ends without an error', async () => {
  const { chat } = await shop([{ text: 'Shall I?', ...REFUND }]);
  expect(await collect(chat.send('Help').text)).toEqual(['Shall I?']);
});

test('a typed yes counts only for a question that the sender had been shown', async () => {
  for (const [after, runs] of [
    [0, 0],
    [1, 1],
  ]) {
    const talk = await shop([REFUND, 'OK']);
    await talk.asked();
    await talk.chat.send('Yes', { after }).result;
    expect([talk.runs.length, talk.chat.pending()]).toEqual([runs, []]);
  }
});

test('a no carries its reason, and a later yes is told who said no', async () => {
  const { chat, asked, runs } = await shop([REFUND, 'Fine']);
  const id = await asked();
  const no = () => chat.answer(id, { refuse: 'too little' }, { by: 'u1' });
  expect(await results(no())).toEqual([['refused', 'Not run: too little']]);
  expect(await no().result).toMatchObject({ turn: 2, text: 'Fine' });
  expect(() => chat.answer(id, true)).toThrow(failure('conflict', 'by u1'));
  expect(runs).toEqual([]);
});

test("an approver's question takes only that role's answer", async () => {
  const escalate = { calls: [{ name: 'escalate' }] };
  const { chat, asked, runs } = await shop([escalate, 'I have asked', 'Wait', 'Approved']);
  const id = await asked();
  await chat.send('Yes').result;
  expect(chat.pending()).toMatchObject([{ approver: 'staff', since: ['Yes'] }]);
  expect(() => chat.answer(id, true)).toThrow(failure('invalid_input', 'staff'));
  expect((await chat.answer(id, true, { as: 'staff' }).result).text).toBe('Approved');
  expect(runs).toHaveLength(1);
});

test('a question lapses after `pendingTimeoutMs`', async () => {
  const { chat, asked } = await shop([REFUND], { pendingTimeoutMs: 60_000 });
  const [id, { now }] = [await asked(), Date];
  Date.now = () => now() + 60_000;
  try {
    expect(chat.pending()).toEqual([]);
    expect(() => chat.answer(id, true)).toThrow(failure('invalid_input', 'lapsed'));
  } finally {
    Date.now = now;
  }
});

test('`describe` gets the parsed arguments, typed, and so does the tool later', async () => {
  const dates: Date[] = [];
  const chat = await openChat({
    ...scriptedModel([{ calls: [{ name: 'book', args: { at: '2030-01-02' } }] }, 'Booked']),
    onPermission: 'later',
    tools: {
      book: {
        description: 'Books',
        rule: 'ask',
        parameters: z.object({ at: z.coerce.date(), seats: z.number().default(2) }),
        async describe(args) {
          // @ts-expect-error The schema has no such field.
          void args.table;
          return `${args.seats.toFixed()} seats in ${args.at.getUTCFullYear()}`;
        },
        run: ({ at }) => dates.push(at),
      },
    },
  });
  await chat.send('Book').result;
  const [question] = chat.pending();
  expect(question?.title).toBe('2 seats in 2030');
  await chat.answer(question?.id as string, true).result;
  expect(dates).toEqual([new Date('2030-01-02')]);
});

for (const [words, describe] of [
  ['no prices', () => Promise.reject(new Error('no prices'))],
  ['`describe()` must be of type string, not undefined', () => undefined as never],
  ['changed the arguments', (args: { cents: number }) => `Refund ${args.cents++}`],
] as const) {
  test(`a call is refused, and nobody is asked, if \`describe\` fails: ${words}`, async () => {
    const parameters = z.object({ cents: z.number() });
    const chat = await openChat({
      ...scriptedModel([REFUND, 'Sorry']),
      onPermission: () => true,
      tools: { refund: { description: 'Refunds', rule: 'ask', parameters, describe, run() {} } },
    });
    expect(await results(chat.send('Help'))).toEqual([['refused', expect.stringContaining(words)]]);
  });
}
