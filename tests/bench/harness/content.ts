// What is said in the measured conversations. No two pieces or messages are alike, so that one that
// is lost, repeated or out of order shows.

import type { Job } from '../npm/job.ts';

export const MODEL = 'gemini-3.8-flash';
export const PROMPT = 'Go on';

/** The defaults of a job. Nothing listens at this `url`. */
export const JOB: Job = {
  url: 'http://127.0.0.1:0',
  isChat: false,
  model: MODEL,
  prompt: PROMPT,
  history: undefined,
  conversations: 1,
  turns: 1,
  from: 'open',
};

const PHRASES = ['a table for', 'by the window', 'at "seven"', 'is free.\n', 'and then'];

export interface Reply {
  text: string;
  /** Server-sent events of about 250 bytes, each with one piece of the text. */
  events: Buffer[];
  whole: Buffer;
}

export function reply(length: number, isChat: boolean): Reply {
  return replyOf(
    Array.from({ length }, (_, index) => piece(index)),
    isChat,
  );
}

export function replyOf(pieces: string[], isChat: boolean): Reply {
  const event = isChat ? chunk : candidate;
  const data = pieces.map((text, index) =>
    JSON.stringify(event(text, index, index === pieces.length - 1)),
  );
  const events = data.map((json) => Buffer.from(`data: ${json}\r\n\r\n`));
  return { text: pieces.join(''), events, whole: Buffer.concat(events) };
}

function candidate(text: string, index: number, isLast: boolean): object {
  return {
    candidates: [
      { content: { parts: [{ text }], role: 'model' }, ...(isLast && { finishReason: 'STOP' }) },
    ],
    usageMetadata: {
      promptTokenCount: 12,
      candidatesTokenCount: index + 1,
      totalTokenCount: index + 13,
    },
    modelVersion: MODEL,
    responseId: 'mT3xaPqLBc2vz7IPu5KhwQ4',
  };
}

function chunk(content: string, index: number, isLast: boolean): object {
  const delta = { ...(index === 0 && { role: 'assistant' }), content };
  return {
    id: 'chatcmpl-mT3xaPqLBc2vz7IPu5KhwQ4',
    object: 'chat.completion.chunk',
    created: 1_800_000_000,
    model: MODEL,
    system_fingerprint: 'fp_0a1b2c3d4e',
    choices: [{ index: 0, delta, logprobs: null, finish_reason: isLast ? 'stop' : null }],
  };
}

/** Messages of 500 bytes, alternately the user's and the model's. */
export function history(length: number): string[] {
  const filler = PHRASES.join(' ');
  return Array.from({ length }, (_, index) => `${`${index} `.padEnd(499, filler)}.`);
}

/** The same messages as turnkeep saves them (see docs/history-format.md), and an image a turn. */
export function saved(messages: string[], images: string[] = []): string {
  const usage = {
    promptTokens: 125,
    cachedTokens: 0,
    outputTokens: 125,
    thoughtTokens: 0,
    totalTokens: 250,
    contextTokens: 125,
  };
  const entries = messages.flatMap((text, index): object[] => {
    const turn = Math.floor(index / 2) + 1;
    if (index % 2 === 0) {
      const files = images
        .slice(turn - 1, turn)
        .map((data) => ({ media: { mimeType: 'image/png', data } }));
      return [
        { turn_start: { turn, origin: 'user', at: 1.8e12 + turn } },
        { user: [{ text }, ...files] },
      ];
    }
    return [
      { reply: { parts: [{ piece: { text } }], api: 'generateContent', model: MODEL, usage } },
      { turn_end: { status: 'done', usage, nextStep: turn * 4 } },
    ];
  });
  const header = { format: 'turnkeep', version: 1 };
  return [header, ...entries].map((entry) => `${JSON.stringify(entry)}\n`).join('');
}

function piece(index: number): string {
  return `${PHRASES[index % PHRASES.length]} ${index} `;
}
