// A message that is sent again, edited, regenerated or resumed. `tests/conversation` tests the
// rules, and these tests cover the JavaScript API.

import { memoryStore, openChat, readTranscript, type Turn } from 'turnkeep';
import { scriptedModel } from 'turnkeep/testing';
import { z } from 'zod';
import { collect, expect, failure, test, texts } from './fixtures.js';

test('a repeated message gives the first turn, with its parsed output', async () => {
  const responseSchema = z.object({ at: z.coerce.date() });
  const [model, store] = [scriptedModel(['{"at":"2030-01-02"}']), memoryStore()];
  const open = () => openChat({ ...model, id: 'a', store, responseSchema });
  const chat = await open();
  const [first, running] = [chat.send('When?', { id: 'm1' }), chat.send('When?', { id: 'm1' })];
  expect(await collect(running)).toEqual(await collect(first));
  await chat.close();

  const again = await open();
  for (const turn of [first, running, again.send('When?', { id: 'm1' })]) {
    expect((await turn.result).output).toEqual({ at: new Date('2030-01-02') });
  }
  expect(() => again.send('Where?', { id: 'm1' })).toThrow(failure('invalid_input', '`m1`'));
  expect((await readTranscript(again.historyBytes())).map(({ id }) => id)).toEqual([
    'm1',
    undefined,
  ]);
});

test('an edit replaces its turn, and two regenerates at once run once', async () => {
  const chat = await openChat({ ...scriptedModel(['One', 'Two', 'Three']) });
  await chat.send('Hi', { id: 'm1' }).result;
  const { turn } = await chat.send('Hello', { replace: 1 }).result;
  await Promise.all([chat.regenerate(turn).result, chat.regenerate(turn).result]);
  expect(texts(chat)).toEqual(['Hello', 'Three']);
});

test('a failed turn is resumed, and its call does not run again', async () => {
  const call = { calls: [{ name: 'note' }] };
  let runs = 0;
  const tools = { note: { description: 'Notes', run: () => ++runs } };
  const model = scriptedModel([call, new Response('', { status: 401 }), call, 'Noted']);
  const chat = await openChat({ ...model, tools });
  expect(chat.resume()).toBeUndefined();
  expect((await chat.send('Note it').result).status).toBe('failed');
  const steps = await collect(chat.resume() as Turn);
  expect([steps[0], steps.at(-1)]).toMatchObject([{ origin: 'resume' }, { text: 'Noted' }]);
  expect([runs, chat.resume()]).toEqual([1, undefined]);
});
