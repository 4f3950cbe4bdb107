// A trap in the wasm stops one turn of one chat, and nothing else.

import type { Chat, ChatOptions, Step } from 'turnkeep';
import { apart, gemini, SMALL_MEMORY } from './apart.js';
import { collect, deferred, expect, test } from './fixtures.js';

/** Runs `work` in a new process whose wasm has little memory, with this file's helpers. */
function cramped<A, T>(argument: A, work: (argument: A) => Promise<T>): Promise<T> {
  const helpers = [open, say, exhaust, held, collect, deferred];
  return apart(argument, work, { flags: SMALL_MEMORY, helpers });
}

async function open(options: ChatOptions = {}): Promise<Chat> {
  return (await import('turnkeep')).openChat({ apiKey: 'test-key', fetch: gemini, ...options });
}

async function say(chat: Chat, text = 'Hi'): Promise<string> {
  const { status, error } = await chat.send(text).result;
  return error?.kind ?? status;
}

/** Makes the wasm run out of memory during a call on `chat`, and gives the error. */
function exhaust(chat: Chat): string {
  try {
    chat.state().set('large', 'a'.repeat(20_000_000));
    return 'there was room';
  } catch (error) {
    return `${Object(error).kind}: ${Object(error).message}`;
  }
}

/** A `fetch` whose first request waits to be released, or aborted. */
function held() {
  const [[asked, ask], [released, release]] = [deferred<AbortSignal>(), deferred()];
  let isFirst = true;
  async function fetch(url: string, init: RequestInit) {
    if (isFirst) {
      isFirst = false;
      ask(init.signal as AbortSignal);
      await released;
    }
    return gemini(url, init);
  }
  return { fetch, asked, release };
}

test('a tool that overflows the stack while calling the wasm fails only its own call', async () => {
  const outcomes = await cramped(null, async () => {
    const waiting = held();
    const other = (await open({ fetch: waiting.fetch })).send('Hi');
    const outcomes = [];
    for (const method of ['get', 'set', 'transcript', 'progress'] as const) {
      const chat = await open({
        tools: {
          walk: {
            description: 'Never ends',
            run(_, { state, chat, progress }) {
              const step = {
                get: () => state.get('a'),
                set: () => state.set('a', [[[1]]]),
                transcript: () => chat.transcript(),
                progress: () => progress(''),
              }[method];
              const walk = (depth: number): number => {
                // Progress at every level would exceed the steps that a reader may leave unread.
                if (depth % 8 === 0) step();
                return walk(depth + 1) + 1;
              };
              walk(0);
            },
          },
        },
      });
      outcomes.push([await say(chat, 'call walk'), chat.transcript()[1]?.toolCalls[0]?.status]);
    }
    waiting.release();
    return [...outcomes, (await other.result).status];
  });
  expect(outcomes).toEqual([...Array(4).fill(['done', 'error']), 'done']);
});

test('a reply that fills the memory fails its own turn among 1,000', async () => {
  const outcome = await apart(
    null,
    async () => {
      const waiting = Array.from({ length: 1000 }, held);
      const chats = await Promise.all(waiting.map(({ fetch }) => open({ fetch })));
      const turns = chats.map((chat) => say(chat));
      await Promise.all(waiting.map(({ asked }) => asked));

      // One event without an end, which is held whole.
      const chunk = new TextEncoder().encode(`data: ${'a'.repeat(500_000)}`);
      let isEndless = true;
      const endless = new ReadableStream({ pull: (stream) => stream.enqueue(chunk) });
      const chat = await open({
        fetch: async (url, init) => (isEndless ? new Response(endless) : gemini(url, init)),
      });
      const { error } = await chat.send('Hi').result;
      isEndless = false;
      for (const { release } of waiting) release();
      const running = [...new Set(await Promise.all(turns))];
      const next = [...new Set(await Promise.all([chat, ...chats].map((chat) => say(chat))))];
      return {
        error,
        running,
        next,
        lengths: [...new Set(chats.map((c) => c.transcript().length))],
      };
    },
    { flags: ['--wasm-max-mem-pages=1024'], helpers: [open, say, held, deferred] },
  );
  expect(outcome).toEqual({
    error: { kind: 'interrupted', message: expect.stringContaining('out of memory') },
    running: ['done'],
    next: ['done'],
    lengths: [4],
  });
});

test('everything that waits on a chat settles after its trap', async () => {
  const outcome = await cramped(null, async () => {
    const { fetch, asked } = held();
    const chat = await open({ fetch });
    const [steps, shown] = [collect(chat.subscribeSteps()), deferred<unknown>()];
    const [turn, queued] = [chat.send('One'), chat.send('Two', { ifBusy: 'queue' })];
    const signal = await asked;
    const [idle, compacted] = [chat.waitForIdle(), chat.compact()];
    chat.view().subscribe(({ isIdle, entries }) => isIdle && shown[1](entries.at(-1)?.status));
    const thrown = exhaust(chat);
    const kinds = (steps: Step[]) =>
      steps.map((step) => ('status' in step ? step.status : step.type));
    await idle;
    return {
      thrown,
      turn: kinds(await collect(turn)),
      text: await collect(turn.text).catch((error) => error.kind),
      queued: (await queued.result).status,
      rest: [signal.aborted, await compacted, await shown[0]],
      next: [await say(chat), await chat.close()],
      steps: kinds(await steps),
    };
  });
  expect(outcome).toEqual({
    thrown: expect.stringMatching(/^interrupted: .*out of memory/),
    turn: ['turn_start', 'failed'],
    text: 'interrupted',
    queued: 'failed',
    rest: [true, false, 'failed'],
    next: ['done', null],
    steps: ['turn_start', 'failed', 'turn_start', 'text', 'done'],
  });
});

test('a chat keeps its lease, unsaved state and late tool result through a trap', async () => {
  const outcome = await cramped(null, async () => {
    const store = (await import('turnkeep')).memoryStore();
    const [[started, start], [work, finish]] = [deferred<AbortSignal>(), deferred<string>()];
    const tools: ChatOptions['tools'] = {
      book: {
        description: 'Books',
        run(_, { signal }) {
          start(signal);
          return work;
        },
      },
    };
    const chat = await open({ id: 'trip', store, tools });
    const turn = say(chat, 'call book');
    const signal = await started;
    chat.state().set('unsaved', true);
    exhaust(chat);
    const after = [await turn, signal.aborted, chat.unsettled().length];
    const rival = await open({ id: 'trip', store }).catch((error) => error.kind);
    const steps = chat.subscribeSteps();
    finish('Booked');
    await steps.next();
    await chat.close();
    const again = await open({ id: 'trip', store });
    const { status, output } = again.transcript()[1]?.toolCalls[0] ?? {};
    return { after, rival, saved: [status, output, again.state().snapshot()] };
  });
  expect(outcome).toEqual({
    after: ['interrupted', true, 1],
    rival: 'in_use',
    saved: ['ok', 'Booked', { unsaved: true }],
  });
});

test('a question and a message id outlast a trap, and a yes runs once', async () => {
  const outcome = await cramped(null, async () => {
    const { z } = await import('zod');
    let runs = 0;
    const book = { description: 'Books', rule: 'ask' as const, parameters: z.object({}) };
    const tools = { book: { ...book, describe: () => 'A table', run: () => ++runs } };
    const chat = await open({ tools, onPermission: 'later' });
    const send = async () => (await chat.send('call book', { id: 'm1' }).result).status;
    const statuses = [await send()];
    exhaust(chat);
    statuses.push(await send());
    const [{ id = '', title } = {}] = chat.view().getSnapshot().pending;
    for (const _ of [1, 2]) {
      statuses.push((await chat.answer(id, true).result).status);
      exhaust(chat);
    }
    return { statuses, title, runs };
  });
  const statuses = ['waiting', 'waiting', 'done', 'done'];
  expect(outcome).toEqual({ statuses, title: 'A table', runs: 1 });
});

for (const callback of ['system', 'describe'] as const) {
  test(`a turn that a trap stops while \`${callback}\` runs is resumed`, async () => {
    const outcome = await cramped(callback, async (callback) => {
      const { scriptedModel } = await import('turnkeep/testing');
      const [[entered, enter], [late, finish]] = [deferred(), deferred()];
      const slowly = (name: string) => async () => {
        if (name === callback) await Promise.all([enter(), late]);
        return name;
      };
      const book = { description: 'Books', rule: 'ask' as const, run() {} };
      const chat = await open({
        ...scriptedModel(() => ({ calls: [{ name: 'book' }] })),
        system: slowly('system'),
        onPermission: 'later',
        tools: { book: { ...book, describe: slowly('describe') } },
      });
      const turn = say(chat);
      await entered;
      exhaust(chat);
      finish();
      const statuses = [await turn, (await chat.resume()?.result)?.status];
      return [...statuses, ...chat.pending().map(({ title }) => title)];
    });
    expect(outcome).toEqual(['interrupted', 'waiting', 'describe']);
  });
}

test('idle chats and decision banks are unaffected by repeated traps', async () => {
  const outcome = await cramped(null, async () => {
    const { memoryStore, openDecisions, readTranscript } = await import('turnkeep');
    const [store, urls] = [memoryStore(), [] as string[]];
    const fetch: typeof gemini = (url, init) => gemini(urls[urls.push(url) - 1] ?? '', init);
    const [chat, culprit] = [await open({ id: 'trip', store, fetch }), await open()];
    const bank = await openDecisions({
      judge: () => ({ is: { probability: 1 } }),
      decisions: { is: { type: 'boolean', instructions: 'Is it?' } },
    });
    const [state, steps] = [bank.newState({ kept: 1 }), chat.subscribeSteps()];
    let shown = 0;
    chat.view().subscribe(({ entries }) => (shown = entries.length));
    for (let round = 0; round < 5; round += 1) {
      chat.setModelOverride(`model-${round}`);
      exhaust(culprit);
      await new Promise(setImmediate);
      await say(chat);
    }
    await bank.ask(['is'], [{ speaker: 'caller', text: 'Yes' }], state);
    await chat.close();
    return {
      models: urls.map((url) => url.match(/model-(\d)/)?.[1]).join(''),
      indexes: (await collect(steps)).map(({ index }) => index),
      entries: [
        shown,
        (await readTranscript((await store.load('trip'))?.bytes as Uint8Array)).length,
      ],
      state: [state.get('kept'), bank.answer('is', state)?.value],
    };
  });
  expect(outcome).toEqual({
    models: '01234',
    indexes: [...Array(15).keys()],
    entries: [10, 10],
    state: [1, true],
  });
});

test('a history that does not fit is refused, and keeps no lease', async () => {
  const outcome = await cramped(null, async () => {
    const { memoryStore, readTranscript } = await import('turnkeep');
    const [store, chat] = [memoryStore(), await open()];
    const line = `{"state":{"key":"large","value":"${'a'.repeat(20_000_000)}"}}\n`;
    const bytes = Buffer.concat([chat.historyBytes(), Buffer.from(line)]);
    await store.replace('trip', undefined, bytes);
    const kind = (error: { kind: string }) => error.kind;
    const refusals = [
      await open({ id: 'trip', store }).catch(kind),
      await readTranscript(bytes).catch(kind),
      await (async () => chat.setHistoryBytes(bytes))().catch(kind),
      await (async () => chat.send({ mimeType: 'image/png', data: bytes }))().catch(kind),
    ];
    await store.delete('trip');
    return [...refusals, await say(chat), await say(await open())];
  });
  expect(outcome).toEqual([...Array(4).fill('interrupted'), 'done', 'done']);
});

test('a chat that has outgrown the wasm is closed, and its history can still be read', async () => {
  const outcome = await cramped(null, async () => {
    const store = (await import('turnkeep')).memoryStore();
    const chat = await open({ id: 'trip', store });
    chat.view().subscribe(() => {});
    let [kept, kind] = [0, ''];
    for (let attempt = 0; kind !== 'closed' && attempt < 1_000; attempt += 1) {
      try {
        chat.state().set(`key ${attempt}`, 'a'.repeat(500_000));
        kept += 500_000;
      } catch (error) {
        kind = Object(error).kind;
      }
      await new Promise(setImmediate);
    }
    const closed = await chat.close().catch((error) => error.kind);
    await store.delete('trip');
    return [closed, chat.historyBytes().length > kept, await say(await open())];
  });
  expect(outcome).toEqual(['closed', true, 'done']);
});

test('after an overflow inside the wasm, which may harm any chat, all of them go on', async () => {
  const outcome = await cramped(null, async () => {
    const { fetch, asked } = held();
    const [busy, idle, chat] = [await open({ fetch }), await open(), await open()];
    const [turn] = [say(busy), await say(idle), await asked];
    // The binding asks for the time in the middle of its work.
    const { now } = Date;
    const overflow = (): number => overflow() + 1;
    Date.now = overflow;
    const thrown = await say(chat).catch((error) => error.kind);
    Date.now = now;
    const next = [await turn, await say(busy), await say(idle), await say(chat)];
    return [thrown, ...next, idle.transcript().length];
  });
  expect(outcome).toEqual(['interrupted', 'interrupted', 'done', 'done', 'done', 4]);
});
