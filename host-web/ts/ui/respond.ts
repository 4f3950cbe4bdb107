// From what `useChat` asks for to the chunks that answer it, on a server or in the page.

import type { SendOptions } from '../chat.js';
import type { Content } from '../content.js';
import { describe, kindOf, TurnkeepError } from '../error.js';
import type { PendingQuestion, Step, TranscriptEntry } from '../generated/types.js';
import type { Awaitable, Verdict } from '../options.js';
import { CHANGED, Chunks } from './chunks.js';
import { idOf, replyId, type UIPart } from './messages.js';
import { type Answering, readWish, type Sending, type Wish } from './request.js';

/** @internal */
export interface Steps {
  batches(): AsyncIterable<Step[]>;
}

/** @internal One conversation, wherever it runs. */
export interface Talk {
  send(
    content: Content,
    options: Pick<SendOptions, 'id' | 'after' | 'replace' | 'ifBusy'>,
    follows?: string[],
  ): Awaitable<Steps>;
  regenerate(turn: number, options: Pick<SendOptions, 'after' | 'ifBusy'>): Awaitable<Steps>;
  answer(id: string, verdict: Verdict): Awaitable<Steps>;
  voidConsent(): Awaitable<void>;
  transcript(): Promise<TranscriptEntry[]>;
  pending(): Promise<PendingQuestion[]>;
}

/** @internal */
export type Batches = AsyncGenerator<UIPart[], undefined>;

/**
 * @internal Acts on a request, and gives the reply's chunks. A refusal rejects before any chunk.
 */
export async function respond(talk: Talk, body: Record<string, unknown>): Promise<Batches> {
  let wish: Wish;
  try {
    wish = readWish(body);
  } catch (error) {
    // Even a message that cannot be read may be taking a yes back.
    await talk.voidConsent();
    throw error;
  }
  if (wish.kind === 'answer') return answer(talk, wish);
  return stream(talk, new Chunks({ id: replyId(wish.id) }), [await send(talk, wish)]);
}

/** @internal The whole message that a running turn belongs to, for a client that has reloaded. */
export async function* replay(talk: Talk, turn: Steps): Batches {
  let start: Step | undefined;
  for await (const batch of turn.batches()) {
    start ??= batch[0];
    // The turn ended before this client could join it.
    if (start?.type !== 'turn_start') return;
    const { turn: number, origin } = start;
    const entries = (await talk.transcript()).filter((entry) => entry.turn <= number);
    const prompts = entries.filter(({ role }) => role === 'user');
    const prompt = prompts.at(-1);
    // The reply's id comes from the user's message, which is stored just after the turn begins.
    if (origin === 'user' && prompt?.turn !== number) continue;

    const chunks = new Chunks({ id: replyId(prompt && idOf(prompt, prompts.length - 1)) });
    for (const entry of entries.slice(prompt ? entries.indexOf(prompt) : 0)) {
      if (entry.role === 'assistant' && entry.turn < number) chunks.addStored(entry);
    }
    return yield* stream(talk, chunks, [turn]);
  }
}

async function send(talk: Talk, wish: Sending): Promise<Steps> {
  const { kind, id, content, after, known, follows } = wish;
  const plain = () => talk.send(content, { id, after, ifBusy: 'queue' }, follows);
  if (kind === 'send') return plain();

  const prompts = (await talk.transcript()).filter(({ role }) => role === 'user');
  const [own, last] = [prompts.findLast((it, place) => idOf(it, place) === id), prompts.at(-1)];
  if (!own) {
    // A client also uses an edit or a regenerate to retry a message that never arrived.
    if ((last?.turn ?? 0) <= known) return plain();
    await talk.voidConsent();
    throw new TurnkeepError('conflict', CHANGED);
  }
  const options = { after, ifBusy: 'interrupt' } as const;
  if (kind === 'regenerate') return talk.regenerate(own.turn, options);
  // An edit that is posted again has been made already.
  if (own === last && own.id && says(own, content)) return plain();
  return talk.send(content, { ...options, id: own.id, replace: own.turn });
}

function says({ text, media }: TranscriptEntry, content: Sending['content']): boolean {
  const sent = content.map((it) => (typeof it === 'string' ? it : [it.name, it.data]));
  const stored = [...media.map(({ name, data }) => [name, data]), ...(text ? [text] : [])];
  return JSON.stringify(sent) === JSON.stringify(stored);
}

async function answer(talk: Talk, wish: Answering): Promise<Batches> {
  const turns: Steps[] = [];
  let refusal: unknown;
  for (const [id, verdict] of wish.verdicts) {
    try {
      turns.push(await talk.answer(id, verdict));
    } catch (error) {
      if (kindOf(error) !== 'invalid_input' && kindOf(error) !== 'conflict') throw error;
      refusal ??= error;
    }
  }
  if (turns.length === 0) throw refusal;
  // Without an error, the client would post the answer that was refused again and again.
  return stream(talk, new Chunks(wish), turns, refusal ? describe(refusal) : undefined);
}

async function* stream(talk: Talk, chunks: Chunks, turns: Steps[], error?: string): Batches {
  let stored: TranscriptEntry[] | undefined;
  for (const turn of turns) {
    for await (const batch of turn.batches()) {
      for (const step of batch) {
        // A typed reply settles a call that an earlier message asked about, so this one shows it too.
        if (step.type === 'tool_result' && !chunks.has(step.id)) {
          stored ??= await talk.transcript();
          const call = stored.flatMap((it) => it.toolCalls).findLast(({ id }) => id === step.id);
          chunks.call(call ?? { ...step, args: {} });
        }
        chunks.add(step);
      }
      const ready = chunks.take();
      if (ready.length > 0) yield ready;
    }
  }
  chunks.finish(await talk.pending(), error);
  yield chunks.take();
}
