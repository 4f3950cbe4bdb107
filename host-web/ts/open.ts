import { Chat } from './chat.js';
import { check, checkKeys } from './check.js';
import { Decisions } from './decisions.js';
import { Family } from './family.js';
import * as binding from './generated/binding.js';
import type { TranscriptEntry } from './generated/types.js';
import { type ChatOptions, DECISIONS_OPTIONS, type DecisionsOptions } from './options.js';
import { OPTIONS, split } from './setup.js';
import { loadWasm } from './wasm.js';

/**
 * Checks the options, and opens or continues the conversation. No request is made to the model.
 *
 * A stored turn that never ended is closed as `failed`, with its text kept and its running tools
 * recorded `unknown`. A conversation that is open elsewhere gives an `in_use` error, and can still
 * be shown with {@link readTranscript}.
 */
export async function openChat<Schemas = Record<string, unknown>>(
  options: ChatOptions<Schemas>,
): Promise<Chat> {
  checkKeys('options', options, OPTIONS, 'config');
  const family = new Family();
  const { spec, setup } = split(options as ChatOptions, family);
  await loadWasm();
  return new Chat(await binding.open(spec, setup), family);
}

/** Checks the questions, and makes a bank of them for use without a chat. No request is made. */
export async function openDecisions(options: DecisionsOptions): Promise<Decisions> {
  checkKeys('options', options, DECISIONS_OPTIONS, 'config');
  const { spec, setup } = split(options);
  await loadWasm();
  return new Decisions(binding.openDecisions(spec, setup), JSON.parse(spec).decisions ?? {});
}

/**
 * Reads the transcript of saved bytes, from `store.load(id)` or `historyBytes()`, without opening
 * the conversation. A turn that has not ended has no `status`.
 */
export async function readTranscript(bytes: Uint8Array): Promise<TranscriptEntry[]> {
  check('bytes', bytes, 'Uint8Array');
  await loadWasm();
  return JSON.parse(binding.readTranscript(bytes));
}
