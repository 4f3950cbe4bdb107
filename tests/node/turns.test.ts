import { getEventListeners } from 'node:events';
import { collect, expect, failure, first, hangAfter, test, texts } from './fixtures.js';

test('text arrives before the answer ends, and the result is the last step', async ({
  mock,
  open,
}) => {
  await mock.reply({ stream: [{ text: 'Hel' }, { hold: 'rest' }, { text: 'lo' }, 'stop'] });
  const chat = await open();
  const turn = chat.send('Hi');
  expect((await first(turn, 'text')).text).toBe('Hel');
  expect(chat.isIdle()).toBe(false);
  await mock.release('rest');

  const [steps, pieces] = await Promise.all([collect(turn), collect(turn.text)]);
  expect(steps.map((step) => step.type)).toEqual(['turn_start', 'text', 'text', 'turn_end']);
  expect(pieces).toEqual(['Hel', 'lo']);
  expect(await turn.result).toEqual(steps.at(-1));
  expect(await turn.result).toMatchObject({ turn: 1, status: 'done', text: 'Hello' });
  expect(chat.isIdle()).toBe(true);
  expect(chat.usage().totalTokens).toBeGreaterThan(0);
});

test('calls of `next` that overlap are answered in order', async ({ mock, open }) => {
  await mock.reply({ stream: [{ text: 'a' }, { text: 'b' }, { text: 'c' }, 'stop'] });
  const turn = (await open()).send('Hi');
  const [ahead, pieces] = [turn.text[Symbol.asyncIterator](), turn.text[Symbol.asyncIterator]()];
  // `ahead` gets the text first, so these three calls overlap the `pieces.next()` below.
  const later = ahead.next().then(() => Promise.all([pieces.next(), pieces.next(), pieces.next()]));
  const answers = [await pieces.next(), ...(await later)];
  expect(answers.map(({ value }) => value)).toEqual(['a', 'b', 'c', undefined]);
});

test('a reader can be ended as a generator can, and the turn goes on', async ({ mock, open }) => {
  await mock.reply({ stream: [{ text: 'Hel' }, { hold: 'rest' }, { text: 'lo' }, 'stop'] });
  const turn = (await open()).send('Hi');
  const body = (async function* () {
    yield* turn.text;
  })();
  await body.next();
  await expect(body.throw(new Error('The client left'))).rejects.toThrow('The client left');

  const pieces = turn.text[Symbol.asyncIterator]();
  const [, waiting] = [await pieces.next(), pieces.next()];
  await pieces.return?.();
  expect((await waiting).done).toBe(true);
  await mock.release('rest');
  expect((await turn.result).text).toBe('Hello');
  expect((await pieces.next()).done).toBe(true);
});

test('a cut answer with no attempt left fails, and its text throws', async ({ mock, open }) => {
  await mock.reply({ stream: [{ text: 'Half' }, { hold: 'cut' }, 'reset'] }, { text: 'Whole' });
  const chat = await open({ retry: { attempts: 1 } });
  const turn = chat.send('Hi');
  await first(turn, 'text');
  await mock.release('cut');
  expect(await turn.result).toMatchObject({ status: 'failed', text: 'Half' });
  await expect(collect(turn.text)).rejects.toEqual(failure('network'));
  expect((await chat.send('Again').result).text).toBe('Whole');
});

test('an abort closes the socket and keeps the text', async ({ mock, open }) => {
  await mock.reply(hangAfter('Once'), { text: 'Fine' });
  const chat = await open();
  const controller = new AbortController();
  const turn = chat.send('A story', { signal: controller.signal });
  await first(turn, 'text');
  controller.abort();
  await mock.waitFor('disconnects', 1);
  expect(await turn.result).toMatchObject({ status: 'cancelled', text: 'Once' });
  await expect(collect(turn.text)).rejects.toEqual(failure('cancelled'));
  expect(getEventListeners(controller.signal, 'abort')).toEqual([]);
  expect((await chat.send('Next').result).status).toBe('done');
});

test('a cancel closes a socket that has no headers yet', async ({ mock, open }) => {
  await mock.reply({ text: 'Never', hangHeaders: true });
  const chat = await open();
  const turn = chat.send('Hi');
  await mock.waitFor('requests', 1);
  chat.cancelTurn();
  await mock.waitFor('disconnects', 1);
  expect((await turn.result).status).toBe('cancelled');
});

test('no request is sent if the signal has already aborted', async ({ mock, open }) => {
  const turn = (await open()).send('Hi', { signal: AbortSignal.abort() });
  expect((await turn.result).status).toBe('cancelled');
  expect((await mock.report()).requests).toEqual([]);
});

test('a second message is rejected, queued or interrupts', async ({ mock, open }) => {
  await mock.reply(hangAfter('One'), { text: 'Four' }, { text: 'Five' });
  const chat = await open();
  const running = chat.send('1');
  await first(running, 'text');
  expect(() => chat.send('2')).toThrow(failure('busy'));
  const withdrawn = chat.send('3', { ifBusy: 'queue' });
  withdrawn.cancel();
  const turns = [
    running,
    withdrawn,
    chat.send('4', { ifBusy: 'interrupt' }),
    chat.send('5', { ifBusy: 'queue' }),
  ];
  const ends = await Promise.all(turns.map((turn) => turn.result));
  expect(ends.map((end) => end.status)).toEqual(['cancelled', 'cancelled', 'done', 'done']);
  expect(texts(chat)).toEqual(['1', 'One', '4', 'Four', '5', 'Five']);
});

test('citations cover the right words in Japanese and emoji text', async ({ mock, open }) => {
  const [before, cited] = ['🗼 東京の話。', '富士山は🗻三七七六メートル'];
  const startIndex = Buffer.byteLength(before);
  const segment = { startIndex, endIndex: startIndex + Buffer.byteLength(cited) };
  const groundingMetadata = {
    groundingChunks: [{ web: { uri: 'https://example.com/fuji', title: 'Fuji' } }],
    groundingSupports: [{ segment, groundingChunkIndices: [0] }],
  };
  const last = { event: { candidates: [{ finishReason: 'STOP', groundingMetadata }] } };
  await mock.reply({ stream: [{ text: before }, { text: `${cited}です。` }, last] });
  const turn = (await open({ builtinTools: ['search'] })).send('富士山？');
  const ranges = (await first(turn, 'citations')).sources.flatMap((source) => source.ranges);
  const { text } = await turn.result;
  expect(ranges.map(({ start, end }) => text.slice(start, end))).toEqual([cited]);
});

test('a reader that starts after 20,000 chunks loses no text', async ({ mock, open }) => {
  const chunks = Array.from({ length: 20_000 }, (_, index) => ({ text: `${index} ` }));
  await mock.reply({ stream: [...chunks, 'stop'] });
  const chat = await open();
  const subscription = chat.subscribeSteps();
  const turn = chat.send('Count');
  await chat.waitForIdle();
  await chat.close();
  const whole = chunks.map((chunk) => chunk.text).join('');
  const late = (await collect(subscription)).map((step) => (step.type === 'text' ? step.text : ''));
  expect(late.join('')).toBe(whole);
  expect((await collect(turn.text)).join('')).toBe(whole);
});

test('a subscription can be ended while it waits', async ({ open }) => {
  const steps = (await open()).subscribeSteps();
  const waiting = steps.next();
  await steps.return?.();
  expect((await waiting).done).toBe(true);
});

test('the text of a turn has one blank line between its replies', async ({ mock, open }) => {
  const chat = await open({ tools: { look: { description: 'Looks', run() {} } } });
  for (const [before, after, whole] of [
    ['Let me check.', 'It is sunny.', 'Let me check.\n\nIt is sunny.'],
    ['Wait.\n', 'Sunny.', 'Wait.\n\nSunny.'],
    ['Wait.\n', '\nSunny.', 'Wait.\n\nSunny.'],
    ['', 'Sunny.', 'Sunny.'],
  ]) {
    const parts = [
      { text: before },
      { functionCall: { name: 'look', args: {} }, thoughtSignature: '<auto>' },
    ];
    await mock.reply({ parts }, { text: after });
    expect((await collect(chat.send('Weather?').text)).join('')).toBe(whole);
  }
});

test('a subscriber sees a trigger, and may answer from inside its loop', async ({ mock, open }) => {
  await mock.reply({ text: 'Your table is ready' }, { text: 'Welcome' });
  const chat = await open();
  const [steps, all] = [chat.subscribeSteps(), chat.subscribeSteps()];
  await chat.sendTrigger('table 4 is free');
  await first(steps, 'turn_end');
  await chat.send('Thanks').result;
  await chat.close();
  const origins = (await collect(all)).flatMap((step) => ('origin' in step ? [step.origin] : []));
  expect(origins).toEqual(['trigger', 'user']);
});
