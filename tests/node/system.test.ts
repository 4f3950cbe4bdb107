// A system instruction that is a function.

import { scriptedModel } from 'turnkeep/testing';
import { call, deferred, expect, test, texts } from './fixtures.js';

const tools = { look: { description: 'Looks', run: () => 'Seen' } };

test('the function is called once in each turn, and not at opening or for a summary', async ({
  open,
}) => {
  const model = scriptedModel([{ calls: [{ name: 'look' }] }, 'One', 'Two', 'Summary']);
  let asked = 0;
  const system = async () => `Visit ${++asked}`;
  const chat = await open({ ...model, tools, system, compaction: { keepTurns: 1 } });
  expect(asked).toBe(0);
  await chat.send('Hi').result;
  await chat.send('Again').result;
  await chat.compact();
  expect(model.requests.map(({ system }) => system)).toEqual([
    'Visit 1',
    'Visit 1',
    'Visit 2',
    expect.not.stringContaining('Visit'),
  ]);
  expect(new TextDecoder().decode(chat.historyBytes())).not.toContain('Visit');
});

for (const provider of ['gemini', 'anthropic', 'openai-compatible'] as const) {
  test(`on ${provider} the function gives the same request as fixed text`, async ({
    mock,
    open,
  }) => {
    const baseUrl = provider === 'openai-compatible' ? `${mock.url}/v1` : mock.url;
    const options = { provider, baseUrl, model: 'model', tools };
    const instructions = ['Be brief.', 'Be brief.', 'Be very kind.', ''];
    let turn = 0;
    const chat = await open({ ...options, system: () => instructions[turn++] as string });
    await mock.reply(call('look'));
    for (const system of instructions) {
      const history = chat.historyBytes();
      await mock.reply({ text: 'Hello' });
      await chat.send('Hi').result;
      if (turn === 1) continue;
      // An equal request is cached in the same way, and has nothing left of an earlier instruction.
      const { body } = await mock.lastRequest();
      await mock.reply({ text: 'Hello' });
      await (await open({ ...options, history, system: system || undefined })).send('Hi').result;
      expect(body).toBe((await mock.lastRequest()).body);
    }
  });
}

for (const [words, fail] of [
  ['no profile', () => Promise.reject(new Error('no profile'))],
  ['`system()` must be of type string, not undefined', () => undefined as never],
] as const) {
  test(`if the function fails, nothing is sent and the turn can be resumed: ${words}`, async ({
    open,
  }) => {
    const model = scriptedModel(['Hello']);
    const answers = [fail, () => 'Be brief.'];
    const chat = await open({ ...model, system: () => (answers.shift() ?? fail)() });
    const { status, error } = await chat.send('Hi').result;
    expect([status, error?.kind, model.requests]).toEqual(['failed', 'config', []]);
    expect(error?.message).toContain(words);
    await chat.resume()?.result;
    expect(texts(chat).filter(Boolean)).toEqual(['Hi', 'Hello']);
  });
}

test('a cancel does not wait for the function, and aborts its signal', async ({ open }) => {
  const [asked, ask] = deferred<AbortSignal>();
  const chat = await open({ system: ({ signal }) => new Promise(() => ask(signal)) });
  const turn = chat.send('Hi');
  const signal = await asked;
  turn.cancel();
  expect([(await turn.result).status, signal.aborted]).toEqual(['cancelled', true]);
});
