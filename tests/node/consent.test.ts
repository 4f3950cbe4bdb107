import { type Chat, confirmed, type Tool, TurnkeepError } from 'turnkeep';
import { z } from 'zod';
import { call, collect, containing, expect, NO, results, test, YES } from './fixtures.js';

const seven = { time: '19:00' };

/** A tool that needs consent, and the arguments that it ran with. */
function booking(options: Partial<Tool> = {}) {
  const runs: unknown[] = [];
  const run = (args: unknown) => `booking ${runs.push(args)}`;
  const book: Tool = { description: 'Book a table', when: confirmed(), run, ...options };
  return { runs, tools: { book } };
}

test('a duplicated call runs once, and the steps and transcript say why', async ({
  mock,
  open,
}) => {
  const twice = { calls: [seven, seven].map((args) => ({ name: 'book', args })) };
  await mock.reply(twice, { text: 'Booked' });
  await mock.decide(YES);
  const { runs, tools } = booking();
  const chat = await open({ tools });
  const turn = chat.send('Yes, at seven');
  expect(await results(turn)).toEqual([
    ['ok', 'booking 1'],
    ['refused', containing('booking 1')],
  ]);
  expect(runs).toEqual([seven]);

  const rulings = (await collect(turn)).flatMap(
    (step) => (step.type === 'decisions' && step.ruling) || [],
  );
  expect(rulings).toMatchObject([
    { verdict: 'admitted', answers: [{ id: 'confirmed:book', outcome: 'yes', confidence: 0.99 }] },
    { verdict: 'refused' },
  ]);
  expect(chat.transcript()[1]?.toolCalls.map((call) => call.ruling)).toEqual(rulings);
});

test('a call is `unknown` if its tool cannot tell whether it took effect', async ({
  mock,
  open,
}) => {
  await mock.reply(call('book', seven), { text: 'I am not sure' });
  await mock.decide(YES);
  const run = () => Promise.reject(new TurnkeepError('interrupted', 'no reply'));
  const chat = await open({ tools: booking({ run }).tools });
  expect(await results(chat.send('Yes'))).toEqual([['unknown', containing('no reply')]]);
  expect(chat.unsettled()).toMatchObject([{ name: 'book', args: seven }]);
});

test('an async schema does not run between the last check and the start', async ({
  mock,
  open,
}) => {
  await mock.reply(call('book', seven), { text: 'Booked' });
  await mock.decide(YES);
  const order: string[] = [];
  const parameters = z.object({ time: z.string() }).refine(async () => order.push('validate'));
  const book = { description: 'Book', parameters, when: confirmed(), run: () => order.push('run') };
  const hooks = { beforeTool: () => order.push('admit') > 0 };
  await (await open({ tools: { book }, hooks })).send('Yes').result;
  expect(order.slice(order.indexOf('admit'))).toEqual(['admit', 'run']);
});

test('the judge is asked about the arguments of each call', async ({ mock, open }) => {
  await mock.reply({ text: 'At 19:00?' }, call('book', { time: '20:00' }), call('book', seven), {
    text: 'Booked',
  });
  await mock.decide(NO, YES);
  const { runs, tools } = booking();
  const chat = await open({ tools });
  await chat.send('A table, please').result;
  expect(await results(chat.send('Yes'))).toEqual([
    ['refused', containing('not agreed')],
    ['ok', 'booking 1'],
  ]);
  expect(runs).toEqual([seven]);
  const asked = (await mock.report()).decisions.map(({ json }) => Object.values(json.questions));
  expect(asked).toMatchObject([
    [{ instructions: containing('{"time":"20:00"}') }],
    [{ instructions: containing('{"time":"19:00"}') }],
  ]);
});

test('regenerating after a booking does not book again', async ({ mock, open }) => {
  await mock.reply(call('book', seven), { text: 'Booked' });
  await mock.reply(call('book', { ...seven, note: '' }), { text: 'It is booked already' });
  const { runs, tools } = booking();
  const chat = await open({ tools, judge: () => ({ 'confirmed:book': { probability: 1 } }) });
  const { turn } = await chat.send('Yes, at seven').result;
  await chat.rewind(turn);
  expect(await results(chat.send('Yes, at seven'))).toEqual([
    ['refused', containing('already made')],
  ]);
  expect(runs).toEqual([seven]);
});

test('a correction while the judge is deciding voids the yes', async ({ mock, open }) => {
  await mock.reply(call('book', seven), { text: 'Not booked' }, { text: 'At eight?' });
  await mock.decide({ ...YES, holdHeaders: 'judge' });
  const { runs, tools } = booking();
  const chat = await open({ tools, judge: { timeoutMs: 60_000 } });
  const turn = chat.send('Yes');
  await mock.waitFor('decisions', 1);
  const correction = chat.send('No, wait', { ifBusy: 'queue' });
  await mock.release('judge');
  await correction.result;
  expect(await results(turn)).toEqual([['refused', containing('newer message')]]);
  expect(runs).toEqual([]);
});

const unsendable: [string, (chat: Chat) => unknown][] = [
  ['an unread file', (chat) => chat.send(['No, wait', new Blob(['a']) as never])],
  ['an attachment of no type', (chat) => chat.send(['No, wait', { data: 'AQID' } as never])],
  ['a misspelt option', (chat) => chat.send('No, wait', { ifbusy: 'queue' } as never)],
  ['an unknown `ifBusy`', (chat) => chat.send('No, wait', { ifBusy: 'wait' as never })],
];
for (const [flaw, correct] of unsendable) {
  test(`a correction with ${flaw} is refused, and voids the yes`, async ({ mock, open }) => {
    await mock.reply(call('book', seven), { text: 'Not booked' });
    await mock.decide({ ...YES, holdHeaders: 'judge' });
    const { runs, tools } = booking();
    const chat = await open({ tools, judge: { timeoutMs: 60_000 } });
    const turn = chat.send('Yes');
    await mock.waitFor('decisions', 1);
    expect(() => correct(chat)).toThrow(expect.objectContaining({ kind: 'invalid_input' }));
    await mock.release('judge');
    expect(await results(turn)).toEqual([['refused', containing('newer message')]]);
    expect(runs).toEqual([]);
  });
}

test("the application can set the judge's wording and threshold", async ({ mock, open }) => {
  await mock.reply(call('book', seven), { text: 'Are you sure?' });
  await mock.decide({ noul: 0.9 });
  const { tools } = booking({ when: confirmed({ wording: 'Did they insist?', atLeast: 0.95 }) });
  const chat = await open({ tools });
  expect(await results(chat.send('Yes'))).toEqual([['refused', containing('not clear')]]);
  expect((await mock.report()).decisions[0]?.body).toContain('Did they insist?');
});

test('with unsure: ask, a doubt goes to a person and a no does not', async ({ mock, open }) => {
  await mock.reply(call('book', { time: '20:00' }), call('book', seven), { text: 'Booked' });
  await mock.decide(NO, { noul: 0.6 });
  const { runs, tools } = booking({ unsure: 'ask' });
  const asked: unknown[] = [];
  const chat = await open({ tools, onPermission: ({ args }) => asked.push(args) > 0 });
  await chat.send('I suppose so').result;
  expect({ asked, runs }).toEqual({ asked: [seven], runs: [seven] });
});

test('a tool marked once does not run on a second yes', async ({ mock, open }) => {
  await mock.reply(call('book', seven), { text: 'Booked' }, call('book'), { text: 'Sorry' });
  await mock.decide(YES);
  const chat = await open({ tools: booking({ once: true }).tools });
  expect(await results(chat.send('Yes'))).toEqual([['ok', 'booking 1']]);
  expect(await results(chat.send('And another'))).toEqual([['refused', containing('only once')]]);
});

test('only a `not_done` error frees `once` and renews the idempotency key', async ({
  mock,
  open,
}) => {
  for (const [once, statuses] of [
    [true, ['error', 'unknown', 'refused']],
    [false, ['error', 'error', 'ok']],
  ] as const) {
    await mock.reply(call('pay'), call('pay'), call('pay'), { text: 'Done' });
    const failures = [new TurnkeepError('not_done', 'declined'), new TypeError('fetch failed')];
    const keys = new Set<string>();
    const run: Tool['run'] = (_, { idempotencyKey }) => {
      keys.add(idempotencyKey);
      if (failures.length > 0) throw failures.shift();
    };
    const chat = await open({ tools: { pay: { description: 'Pay', once, run } } });
    expect((await results(chat.send('Pay'))).map(([status]) => status)).toEqual(statuses);
    expect(keys.size).toBe(2);
  }
});

test("the judge is told the time zone and the application's facts", async ({ mock, open }) => {
  const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
  for (const facts of [
    'book is for Lisbon',
    ({ name }: { name: string }) => `${name} is for Lisbon`,
  ]) {
    await mock.reply(call('book', seven), { text: 'Done' });
    await mock.decide(YES);
    await (await open({ tools: booking().tools, judge: { facts } })).send('Yes').result;
    const asked = (await mock.report()).decisions.at(-1)?.body;
    expect(asked).toContain('book is for Lisbon');
    expect(asked).toContain(`time zone ${timeZone} (UTC`);
  }
});
