import {
  type Chat,
  type ErrorInfo,
  indexedDbStore,
  openChat,
  readTranscript,
  type Store,
  type TranscriptEntry,
  TurnkeepError,
} from 'turnkeep';
import type { Settings } from './settings.js';
import { tools } from './tools.js';

/** An open chat, or why there is none and what can be shown all the same. */
export type Conversation =
  { chat: Chat } | { chat?: undefined; problem: ErrorInfo; saved: TranscriptEntry[] };

const system = 'You are a helpful assistant. Answer in plain text: this page shows no Markdown.';

let store: Store | undefined;

export async function openConversation(id: string, settings: Settings): Promise<Conversation> {
  try {
    store ??= indexedDbStore();
    return { chat: await openChat({ ...settings, id, store, system, tools }) };
  } catch (error) {
    // Whatever stops the reading has most likely stopped the opening, and is reported as that.
    return { problem: toProblem(error), saved: await readSaved(id).catch(() => []) };
  }
}

export function toProblem(error: unknown): ErrorInfo {
  return error instanceof TurnkeepError ? error : { kind: 'internal', message: String(error) };
}

async function readSaved(id: string): Promise<TranscriptEntry[]> {
  const stored = await store?.load(id);
  return stored ? readTranscript(stored.bytes) : [];
}
