import { once } from 'node:events';
import type { ToolContext } from 'turnkeep';
import { z } from 'zod';
import {
  call,
  collect,
  containing,
  deferred,
  expect,
  failure,
  first,
  results,
  test,
} from './fixtures.js';

test('a Standard Schema declares, checks, parses and types the arguments', async ({
  mock,
  open,
}) => {
  await mock.reply(call('book', { time: '7pm' }), call('book', { time: '19:00' }), {
    text: 'Booked',
  });
  const parameters = z.object({
    time: z.string().regex(/^\d\d:\d\d$/),
    guests: z.number().default(2),
  });
  const chat = await open({
    tools: {
      book: {
        description: 'Book a table',
        parameters,
        run(args) {
          // @ts-expect-error: the schema has no such field
          args.table;
          return `${args.guests.toFixed()} at ${args.time}`;
        },
      },
    },
  });
  expect(await results(chat.send('Book'))).toEqual([
    ['error', containing('arguments.time: ')],
    ['ok', '2 at 19:00'],
  ]);
  expect(JSON.stringify((await mock.lastRequest()).json.tools)).toContain('"required":["time"]');
});

test('a tool reports, keeps state, attaches media and calls back into its chat', async ({
  mock,
  open,
}) => {
  await mock.reply(call('work'), { text: 'Done' });
  const run = async (_: unknown, { chat, state, progress, diff, attach, ...ids }: ToolContext) => {
    progress('half');
    diff({ path: 'a.txt', newText: 'a' });
    attach({ mimeType: 'image/png', data: new Uint8Array([1, 2, 3]) });
    state.set('ids', [ids.callId, ids.idempotencyKey]);
    expect(() => chat.send('Inside')).toThrow(failure('busy'));
    await chat.sendTrigger('the oven is hot');
    return [chat.transcript()[0]?.text, await chat.compact()];
  };
  const chat = await open({ tools: { work: { description: 'Works', run } } });
  const turn = chat.send('Go');
  expect(await results(turn)).toEqual([['ok', ['Go', false]]]);
  expect((await collect(turn)).filter((step) => step.type === 'tool_update')).toMatchObject([
    { progress: 'half' },
    { diffs: [{ path: 'a.txt' }] },
  ]);
  const { id } = await first(turn, 'tool_call');
  expect(chat.state().get('ids')).toEqual([id, expect.stringMatching(/^[0-9a-f-]{36}$/)]);
  expect((await mock.lastRequest()).body).toMatch(/AQID.*the oven is hot/);
});

const cycle: Record<string, unknown> = {};
cycle.self = cycle;
const throwing = (value: unknown) => () => {
  throw value;
};
const revoked = Proxy.revocable({}, {});
revoked.revoke();

const oddTools: [string, () => unknown, string, unknown][] = [
  ['returns nothing', () => {}, 'ok', null],
  ['returns a Set and a Map', () => [new Set([1]), new Map([['a', 2]])], 'ok', [[1], [['a', 2]]]],
  ['returns a BigInt', () => ({ id: 2n ** 64n }), 'ok', { id: '18446744073709551616' }],
  ['returns half a surrogate pair', () => '\ud83d \\ud83d 😀', 'ok', '\ufffd \\ud83d 😀'],
  ['returns a cycle', () => cycle, 'ok', containing('The tool ran')],
  [
    'returns 500 levels',
    () => JSON.parse('['.repeat(500) + ']'.repeat(500)),
    'ok',
    containing('The tool ran'),
  ],
  ['throws at once', throwing(new Error('no tables')), 'error', 'no tables'],
  ['throws undefined', throwing(undefined), 'error', 'undefined'],
  ['throws a plain object', throwing({ code: 7 }), 'error', '{"code":7}'],
  ['throws what cannot be read', throwing(revoked.proxy), 'error', containing('cannot be shown')],
];
for (const [behaviour, run, status, output] of oddTools) {
  test(`the turn goes on after a tool that ${behaviour}`, async ({ mock, open }) => {
    await mock.reply(call('odd'), { text: 'Noted' });
    const turn = (await open({ tools: { odd: { description: 'Is odd', run } } })).send('Go');
    expect(await results(turn)).toEqual([[status, output]]);
    expect((await turn.result).status).toBe('done');
  });
}

test('a cancel signals the tool, whose listener may use the chat', async ({ mock, open }) => {
  await mock.reply(call('slow'));
  const run = async (_: unknown, { signal, chat, state }: ToolContext) => {
    signal.onabort = () => state.set('entries', chat.transcript().length);
    chat.cancelTurn();
    await once(signal, 'abort');
    return 'finished anyway';
  };
  const chat = await open({ tools: { slow: { description: 'Is slow', run } } });
  const turn = chat.send('Go');
  expect(await results(turn)).toEqual([['ok', 'finished anyway']]);
  expect((await turn.result).status).toBe('cancelled');
  expect(chat.state().get('entries')).toBe(2);
});

test('a call that timed out is unsettled until it is given its outcome', async ({ mock, open }) => {
  await mock.reply(call('pay'), { text: 'Unsure' }, { text: 'Paid' });
  const [started, start] = deferred<ToolContext>();
  const run = (_: unknown, context: ToolContext) => new Promise(() => start(context));
  const chat = await open({ tools: { pay: { description: 'Pays', timeoutMs: 1, run } } });
  expect(await results(chat.send('Pay'))).toEqual([['unknown', containing('timed out')]]);
  const { signal, callId, idempotencyKey } = await started;
  expect(signal.aborted).toBe(true);
  expect(chat.unsettled()).toMatchObject([{ id: callId, idempotencyKey }]);

  await chat.settle(callId, { output: 'receipt 77' });
  expect(chat.unsettled()).toEqual([]);
  await chat.send('And?').result;
  expect((await mock.lastRequest()).body).toContain('receipt 77');
});

test('a flood of progress fails the reader of steps, and the result still comes', async ({
  mock,
  open,
}) => {
  await mock.reply(call('flood'), { text: 'Done' });
  const run = (_: unknown, { progress }: ToolContext) => {
    for (let count = 0; count < 11_000; count++) progress('more');
  };
  const turn = (await open({ tools: { flood: { description: 'Floods', run } } })).send('Go');
  await expect(collect(turn)).rejects.toEqual(failure('limit'));
  expect(await turn.result).toMatchObject({ turn: 1, type: 'turn_end', status: 'done' });
});

test('identical calls each get arguments of their own, however many they are', async ({ open }) => {
  const calls = Array(300).fill({ functionCall: { name: 'pop', args: { items: [1, 2] } } });
  const replies = [calls, [{ text: 'Done' }]];
  const chat = await open({
    async fetch() {
      const event = { candidates: [{ content: { parts: replies.shift() }, finishReason: 'STOP' }] };
      return new Response(`data: ${JSON.stringify(event)}\n\n`);
    },
    tools: {
      pop: {
        description: 'Takes the last',
        parameters: z.object({ items: z.array(z.number()) }),
        run: ({ items }) => items.pop(),
      },
    },
  });
  expect(await results(chat.send('Hi'))).toEqual(Array(300).fill(['ok', 2]));
});

test('an attachment that the API would reject is left out', async ({ mock, open }) => {
  await mock.reply(call('scan'), { text: 'Done' });
  const run = (_: unknown, { attach }: ToolContext) => attach({ mimeType: '', data: 'AQID' });
  const chat = await open({ tools: { scan: { description: 'Scans', run } } });
  expect(await results(chat.send('Hi'))).toEqual([['ok', null]]);
  expect((await mock.lastRequest()).body).not.toContain('AQID');
});
