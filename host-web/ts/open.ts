import { Chat } from './chat.js';
import { check, checkKeys } from './check.js';
import { Conversation } from './conversation.js';
import { Decisions } from './decisions.js';
import type { JsonValue, TranscriptEntry } from './generated/types.js';
import { type ChatOptions, DECISIONS_OPTIONS, type DecisionsOptions } from './options.js';
import type { Parsed } from './schemas/standard-schema.js';
import { OPTIONS, split } from './setup.js';
import { loadWasm } from './wasm/load.js';
import { visit } from './wasm/tenant.js';

/**
 * Checks the options, and opens or continues the conversation. No request is made to the model.
 *
 * A stored turn that never ended is closed as `failed`, with its text kept and its running tools
 * recorded `unknown`. A conversation that is open elsewhere gives an `in_use` error, and can still
 * be shown with {@link readTranscript}.
 */
export async function openChat<Schemas = Record<string, unknown>, Response = unknown>(
  options: ChatOptions<Schemas, Response>,
): Promise<Chat<Parsed<Response, JsonValue>>> {
  checkKeys('options', options, OPTIONS, 'config');
  const [recipe, { id, history }] = [split(options as ChatOptions), options];
  await loadWasm(options as ChatOptions);
  const chat = await Conversation.open(recipe, { id, history }, Chat.of);
  return chat as Chat<Parsed<Response, JsonValue>>;
}

/** Checks the questions, and makes a bank of them for use without a chat. No request is made. */
export async function openDecisions(options: DecisionsOptions): Promise<Decisions> {
  checkKeys('options', options, DECISIONS_OPTIONS, 'config');
  const recipe = split(options);
  await loadWasm({ decisions: {} });
  return new Decisions(recipe);
}

/**
 * Reads the transcript of saved bytes, from `store.load(id)` or `historyBytes()`, without opening
 * the conversation. A turn that has not ended has no `status`.
 */
export async function readTranscript(bytes: Uint8Array): Promise<TranscriptEntry[]> {
  check('bytes', bytes, 'Uint8Array');
  await loadWasm();
  return JSON.parse(visit((binding) => binding.readTranscript(bytes)));
}

/**
 * Gives what `historyBytes()` would, from the bytes of `store.load(id)`. A store keeps the turns
 * that were edited or regenerated away, so pass its bytes through this before you share them.
 */
export async function exportHistory(bytes: Uint8Array): Promise<Uint8Array<ArrayBuffer>> {
  check('bytes', bytes, 'Uint8Array');
  await loadWasm();
  return visit((binding) => binding.exportHistory(bytes));
}
