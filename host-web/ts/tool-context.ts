import type { Chat } from './chat.js';
import { check } from './check.js';
import { toMedia } from './content.js';
import type { RawToolContext } from './generated/binding.js';
import { toJson } from './json.js';
import type { ToolContext } from './tool.js';
import { checkStack, Tenant } from './wasm/tenant.js';

/**
 * @internal Lends a call's context to `run`, which gives the output as JSON. Once `run` is over,
 * the context reports nothing more and holds nothing in the wasm.
 */
export async function withContext(
  raw: RawToolContext,
  signal: AbortSignal,
  run: (context: ToolContext) => Promise<string>,
): Promise<string> {
  const tenant = Tenant.current();
  const chat = tenant.chat as Chat;
  const [idempotencyKey, callId] = tenant.run(() => [raw.idempotencyKey(), raw.callId()] as const);
  let isRunning = true;
  function report(kind: 'progress' | 'diff' | 'attach', text: string): void {
    checkStack();
    if (isRunning) tenant.attempt(() => raw[kind](text));
  }
  try {
    const output = await run({
      signal,
      idempotencyKey,
      callId,
      state: chat.state(),
      chat,
      progress: (text) => report('progress', check('text', text, 'string')),
      diff: (diff) => report('diff', toJson('diff', diff)),
      attach: (media) => report('attach', toJson('media', toMedia(media))),
    });
    // A trap has left the call `unknown`, so its output is recorded now, unless the chat is closed.
    if (tenant.failure) chat.settle(callId, { output: JSON.parse(output) }).catch(() => {});
    return output;
  } finally {
    isRunning = false;
    tenant.attempt(() => raw.free());
  }
}
