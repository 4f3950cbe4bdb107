// `turnkeep/otel`, on OpenTelemetry's own SDK.

import { context, SpanKind, SpanStatusCode } from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  type ReadableSpan,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import * as conventions from '@opentelemetry/semantic-conventions/incubating';
import { confirmed, memoryStore } from 'turnkeep';
import { openTelemetry, type TelemetryOptions } from 'turnkeep/otel';
import { openChats } from 'turnkeep/server';
import { type ModelRequest, scriptedJudge, scriptedModel } from 'turnkeep/testing';
import { apart, SMALL_MEMORY } from './apart.js';
import { call, deferred, expect, failure, first, hangAfter, test, YES } from './fixtures.js';

test.beforeEach(() => {
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
});
test.afterEach(() => context.disable());

function traced(options: TelemetryOptions = {}) {
  const exporter = new InMemorySpanExporter();
  const spanProcessors = [new SimpleSpanProcessor(exporter)];
  const tracer = new BasicTracerProvider({ spanProcessors }).getTracer('test');
  const spans = (start = '') =>
    exporter.getFinishedSpans().filter((it) => it.name.startsWith(start));
  const parentOf = ({ parentSpanContext }: ReadableSpan) =>
    spans().find((other) => other.spanContext().spanId === parentSpanContext?.spanId);
  const path = (span: ReadableSpan): string => {
    const parent = parentOf(span);
    return parent ? `${path(parent)} > ${span.name}` : span.name;
  };
  return {
    telemetry: openTelemetry({ tracer, ...options }),
    spans,
    /** The name of each span that has ended, as "ancestor > parent > span". */
    paths: (start = '') => spans(start).map(path).sort(),
    /** A span of the application's, around `work`. */
    within: <T>(name: string, work: () => T) =>
      tracer.startActiveSpan(name, async (span): Promise<Awaited<T>> => {
        try {
          return await work();
        } finally {
          span.end();
        }
      }),
  };
}

const errors = (spans: ReadableSpan[]) =>
  spans.map(
    ({ attributes, status }) => status.code === SpanStatusCode.ERROR && attributes['error.type'],
  );
const MODEL = 'chat gemini-flash-latest';
const book = { description: 'Books', run: () => 'Booked' };
const booking = ({ messages }: ModelRequest) =>
  messages.at(-1)?.role === 'user' ? { calls: [{ name: 'book' }] } : 'Done';

test('a turn has its model calls, its tools and their own spans below it', async ({
  mock,
  open,
}) => {
  await mock.reply(call('book'), { text: 'Done', usage: { prompt: 90, output: 2 } });
  await mock.decide(YES);
  const { telemetry, spans, paths, within } = traced({ agentName: 'desk' });
  const chat = await open({
    telemetry,
    system: () => within('profile', () => 'Be brief.'),
    fetch: (url, init) => within('POST', () => fetch(url, init)),
    hooks: { beforeTurn: () => within('screen', () => true) },
    tools: { book: { ...book, when: confirmed(), run: () => within('insert', book.run) } },
  });
  await within('request', () => chat.send('Yes, book it').result);

  const below = [
    'POST',
    'POST',
    'POST',
    'chat gemini-decision-1',
    MODEL,
    MODEL,
    'execute_tool book',
  ];
  below.push('execute_tool book > insert', 'profile', 'screen');
  const turn = 'request > invoke_agent desk';
  expect(paths()).toEqual(['request', turn, ...below.map((name) => `${turn} > ${name}`)]);

  const [[agent], [asking, judging, answering], [tool]] = [
    spans('invoke_agent'),
    spans('chat'),
    spans('execute_tool'),
  ];
  const common = { 'gen_ai.conversation.id': chat.conversationId() };
  expect(agent?.attributes).toMatchObject({
    ...common,
    'gen_ai.operation.name': 'invoke_agent',
    'gen_ai.provider.name': 'gcp.gemini',
    'gen_ai.agent.name': 'desk',
    'gen_ai.usage.input_tokens': chat.usage().promptTokens,
    'turnkeep.turn': 1,
    'turnkeep.origin': 'user',
    'turnkeep.status': 'done',
  });
  expect(answering?.attributes).toMatchObject({
    ...common,
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': 'gcp.gemini',
    'gen_ai.request.model': 'gemini-flash-latest',
    'gen_ai.usage.input_tokens': 90,
    'gen_ai.usage.output_tokens': 2,
  });
  expect(tool?.attributes).toEqual({
    ...common,
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': 'book',
    'gen_ai.tool.type': 'function',
    'gen_ai.tool.call.id': chat.transcript()[1]?.toolCalls[0]?.id,
    'turnkeep.status': 'ok',
  });
  expect([agent?.kind, asking?.kind]).toEqual([SpanKind.INTERNAL, SpanKind.CLIENT]);

  const steps = [asking, judging, tool, answering].flatMap((it) => [it?.startTime, it?.endTime]);
  const times = [agent?.startTime, ...steps, agent?.endTime].map((time = [Number.NaN, 0]) =>
    Math.round(time[0] * 1e3 + time[1] / 1e6),
  );
  expect(times).toEqual(times.toSorted());
});

for (const recordContent of [undefined, true]) {
  test(`content is ${recordContent ? 'recorded' : 'left out by default'}`, async ({
    mock,
    open,
  }) => {
    await mock.reply(call('book', { for: 'private' }), call('fail'), { text: 'A private answer' });
    const { telemetry, spans } = traced({ recordContent });
    const apiKey = 'a-key-that-is-long-enough-to-hide';
    const tools = {
      book: { ...book, run: () => ({ private: apiKey }) },
      fail: { ...book, run: () => Promise.reject(new Error('A private error')) },
    };
    const chat = await open({ telemetry, apiKey, tools, system: 'A private instruction' });
    await chat.send(`A private ${apiKey}`).result;

    const all = spans().flatMap(({ attributes }) => Object.entries(attributes));
    const known: unknown[] = Object.values(conventions);
    expect(all.filter(([name]) => !name.startsWith('turnkeep.') && !known.includes(name))).toEqual(
      [],
    );
    expect(spans().flatMap(({ events, status }) => [status.message ?? [], events].flat())).toEqual(
      [],
    );
    const content = all.filter(([, value]) => `${value}`.includes('private'));
    const text = (content: string) => [{ type: 'text', content }];
    expect(
      Object.fromEntries(content.map(([name, json]) => [name, JSON.parse(`${json}`)])),
    ).toEqual(
      recordContent
        ? {
            'gen_ai.input.messages': [{ role: 'user', parts: text('A private [hidden]') }],
            'gen_ai.output.messages': [
              { role: 'assistant', parts: text('A private answer'), finish_reason: 'stop' },
            ],
            'gen_ai.tool.call.arguments': { for: 'private' },
            'gen_ai.tool.call.result': { private: '[hidden]' },
          }
        : {},
    );
  });
}

test('each failure is on its own span', async ({ mock, open }) => {
  const refusal = (status: number) => ({ apiError: { status, message: 'No' } });
  const calls = ['fail', 'hang', 'denied'].map((name) => ({ name, args: {} }));
  await mock.reply(refusal(503), { calls }, refusal(401));
  const { telemetry, spans } = traced();
  const tools = {
    fail: { ...book, run: () => Promise.reject(new Error('No')) },
    hang: { ...book, timeoutMs: 1, run: () => new Promise(() => {}) },
    denied: { ...book, rule: 'deny' as const },
  };
  await (await open({ telemetry, tools, retry: { initialDelayMs: 1 } })).send('Hi').result;
  expect(errors(spans('chat'))).toEqual(['server', false, 'auth']);
  expect(errors(spans('execute_tool'))).toEqual(['error', 'unknown']);
  expect(errors(spans('invoke_agent'))).toEqual(['auth']);
});

test('a cancel is no error, and a queued turn is below its own request', async ({ mock, open }) => {
  await mock.reply(hangAfter('One'), { text: 'Two' });
  const { telemetry, spans, paths, within } = traced();
  const chat = await open({ telemetry });
  const turn = await within('first', () => chat.send('One', { id: 'm1' }));
  await first(turn, 'text');
  await within('repeat', () => chat.send('One', { id: 'm1' }));
  await within('second', () => chat.send('Two', { ifBusy: 'interrupt' }).result);
  expect(paths('chat')).toEqual(['first', 'second'].map((it) => `${it} > invoke_agent > ${MODEL}`));
  expect(spans('invoke').map((it) => it.attributes['turnkeep.status'])).toEqual([
    'cancelled',
    'done',
  ]);
  expect(errors(spans())).not.toContainEqual(expect.any(String));
});

test('a chat and its fork keep their spans apart', async ({ open }) => {
  const { telemetry, spans, paths, within } = traced();
  const [bothRun, go] = deferred();
  let runs = 0;
  const tools = { book: { ...book, run: () => (++runs === 2 ? go() : bothRun) } };
  const chat = await open({ ...scriptedModel(booking), telemetry, tools });
  const chats = [chat, await chat.fork()];
  await Promise.all(chats.map((it, place) => within(`${place}`, () => it.send('Book').result)));
  expect(paths('execute')).toEqual([0, 1].map((it) => `${it} > invoke_agent > execute_tool book`));
  const ids = spans('execute').map(({ attributes }) => attributes['gen_ai.conversation.id']);
  expect(ids.sort()).toEqual(chats.map((it) => it.conversationId()).sort());
});

test("on a server, a turn is below its user's request and nobody else's", async () => {
  const { telemetry, spans, paths, within } = traced();
  const options = () => ({
    ...scriptedModel(({ messages }) =>
      messages.length > 1 ? 'OK' : { calls: [{ name: 'book' }] },
    ),
    judge: scriptedJudge([]),
    tools: { book: { ...book, approver: 'staff' } },
    telemetry,
  });
  const chats = await within('start', () => openChats({ store: memoryStore(), options }));
  const send = (user: string) =>
    within(user, async () => (await chats.send('trip', 'Book', { user })).result);
  const [turn] = await Promise.all([send('u1'), send('u2')]);
  expect(turn.status).toBe('done');
  const id = (await chats.transcript('trip', { user: 'u1' }))?.[1]?.toolCalls[0]?.id as string;
  const answer = () => chats.answer('trip', id, true, { user: 'u1', as: 'staff' });
  await within('staff', async () => (await answer()).result);
  await chats.close();

  expect(paths('invoke')).toEqual(['invoke_agent', 'u1 > invoke_agent', 'u2 > invoke_agent']);
  expect(paths('execute')).toEqual(['invoke_agent > execute_tool book']);
  expect(spans('invoke').at(-1)?.attributes).toMatchObject({
    'gen_ai.conversation.id': 'u1/trip',
    'turnkeep.origin': 'answer',
  });
});

test('a trap ends the spans of its turn, and the next has its own', async () => {
  const work = async () => {
    const { trace } = await import('@opentelemetry/api');
    const sdk = await import('@opentelemetry/sdk-trace-base');
    const exporter = new sdk.InMemorySpanExporter();
    const spanProcessors = [new sdk.SimpleSpanProcessor(exporter)];
    trace.setGlobalTracerProvider(new sdk.BasicTracerProvider({ spanProcessors }));
    const { scriptedModel } = await import('turnkeep/testing');
    const chat = await (await import('turnkeep')).openChat({
      ...scriptedModel([{ calls: [{ name: 'fill' }] }, 'Hello']),
      telemetry: (await import('turnkeep/otel')).openTelemetry(),
      tools: {
        fill: { description: 'Fills', run: (_, { state }) => state.set('a', 'a'.repeat(2e7)) },
      },
    });
    for (const text of ['Fill', 'Hi']) await chat.send(text).result;
    return exporter
      .getFinishedSpans()
      .map((it) => `${it.name}: ${it.attributes['error.type'] ?? 'ok'}`);
  };
  expect(await apart(null, work, { flags: SMALL_MEMORY })).toEqual([
    'execute_tool fill: unknown',
    'invoke_agent: interrupted',
    `${MODEL}: ok`,
    'invoke_agent: ok',
  ]);
});

test('a bad option is rejected by name', async ({ open }) => {
  const recordContent = 'false' as never;
  expect(() => openTelemetry({ recordContent })).toThrow(failure('config', '`recordContent`'));
  expect(() => openTelemetry({ tracer: 'app' as never })).toThrow(failure('config', '`tracer'));
  const uncalled = open({ telemetry: openTelemetry as never });
  await expect(uncalled).rejects.toEqual(failure('config', '`openTelemetry()`'));
});
