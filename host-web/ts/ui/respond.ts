// From what `useChat` asks for to the chunks that answer it, on a server or in the page.

import type { SendOptions } from '../chat.js';
import type { Content } from '../content.js';
import { kindOf, TurnkeepError } from '../error.js';
import type { Step, TranscriptEntry } from '../generated/types.js';
import type { Awaitable, Verdict } from '../options.js';
import { Chunks } from './chunks.js';
import { idOf, replyId, type UIPart } from './messages.js';
import type { Wish } from './request.js';

/** @internal */
export interface Steps {
  batches(): AsyncIterable<Step[]>;
}

/** @internal One conversation, wherever it runs. */
export interface Talk {
  send(
    content: Content,
    options: Pick<SendOptions, 'id' | 'after' | 'replace' | 'ifBusy'>,
  ): Awaitable<Steps>;
  regenerate(turn: number, options: Pick<SendOptions, 'after' | 'ifBusy'>): Awaitable<Steps>;
  answer(id: string, verdict: Verdict): Awaitable<Steps>;
  transcript(): Awaitable<TranscriptEntry[]>;
}

/** @internal It rejects if the wish is refused, before any chunk. */
export async function respond(talk: Talk, wish: Wish): Promise<AsyncIterable<UIPart[]>> {
  if (wish.kind !== 'answer')
    return stream(talk, new Chunks(replyId(wish.id)), [await send(talk, wish)]);

  const [chunks, turns, errors] = [new Chunks(wish.id, wish.calls), [] as Steps[], [] as unknown[]];
  for (const [id, verdict] of wish.verdicts) {
    try {
      turns.push(await talk.answer(id, verdict));
    } catch (error) {
      if (kindOf(error) !== 'invalid_input') throw error;
      // A part that stayed as it is would have the client ask again and again.
      chunks.result({ id, status: 'refused', output: null });
      errors.push(error);
    }
  }
  if (turns.length === 0) throw errors[0];
  return stream(talk, chunks, turns);
}

/** @internal The whole message that a running turn belongs to, for a client that has reloaded. */
export async function* replay(talk: Talk, turn: Steps): AsyncIterable<UIPart[]> {
  const batches = turn.batches()[Symbol.asyncIterator]();
  const first: Step[] = (await batches.next()).value ?? [];
  const number = first[0]?.turn ?? 0;
  const origin = first[0]?.type === 'turn_start' ? first[0].origin : undefined;
  const entries = (await talk.transcript()).filter((entry) => entry.turn <= number);
  const prompt = entries.findLastIndex((entry) => entry.role === 'user');
  const message = entries[prompt];
  // The user's message may not be stored yet.
  const isNew = origin === 'user' && message?.turn !== number;
  const chunks = new Chunks(replyId(isNew ? `turn-${number}` : message && idOf(message)));
  for (const entry of isNew ? [] : entries.slice(prompt + 1)) {
    if (entry.role === 'assistant' && entry.turn < number) chunks.addStored(entry);
  }
  async function* rest() {
    yield first;
    yield* { [Symbol.asyncIterator]: () => batches };
  }
  yield* stream(talk, chunks, [{ batches: rest }]);
}

async function send(talk: Talk, wish: Exclude<Wish, { kind: 'answer' }>): Promise<Steps> {
  const { kind, id, content, after } = wish;
  if (kind === 'send') return talk.send(content, { id, after, ifBusy: 'queue' });
  const own = (await talk.transcript()).findLast((it) => it.role === 'user' && idOf(it) === id);
  // A client retries a message that never arrived by regenerating it.
  if (!own && kind === 'regenerate') return talk.send(content, { id, after, ifBusy: 'queue' });
  if (!own)
    throw new TurnkeepError(
      'conflict',
      'the message to edit is not in the conversation; load it again',
    );
  const options = { after, ifBusy: 'interrupt' } as const;
  if (kind === 'regenerate') return talk.regenerate(own.turn, options);
  const isRepeat = own.media.length === 0 && content.length === 1 && content[0] === own.text;
  return talk.send(content, {
    ...options,
    id: own.id,
    ...(isRepeat && own.id ? { ifBusy: 'queue' } : { replace: own.turn }),
  });
}

async function* stream(talk: Talk, chunks: Chunks, turns: Steps[]): AsyncIterable<UIPart[]> {
  yield chunks.take();
  for (const turn of turns) {
    for await (const batch of turn.batches()) {
      for (const step of batch) {
        // A typed yes runs a call that an earlier message asked about, so this one shows it too.
        if (
          step.type === 'tool_result' &&
          step.status !== 'refused' &&
          !chunks.calls.has(step.id)
        ) {
          const entries = await Promise.resolve(talk.transcript()).catch(() => []);
          const call = entries
            .flatMap((entry) => entry.toolCalls)
            .findLast(({ id }) => id === step.id);
          chunks.call(call ?? { id: step.id, name: step.name, args: {} });
        }
        chunks.add(step);
      }
      const ready = chunks.take();
      if (ready.length > 0) yield ready;
    }
  }
  chunks.finish();
  yield chunks.take();
}
