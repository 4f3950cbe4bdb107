// Bodies in, and events and errors out.

import { check } from '../check.js';
import { describe, TurnkeepError } from '../error.js';
import type { ErrorKind } from '../generated/types.js';
import type { UIPart } from '../ui/messages.js';

/** Proxies close a connection that is silent for long. */
const KEEP_ALIVE_MS = 15_000;

const STATUSES: Partial<Record<ErrorKind, number>> = {
  invalid_input: 400,
  unsupported: 400,
  busy: 409,
  conflict: 409,
  limit: 429,
  store: 503,
  closed: 503,
};

/** @internal */
export function refusal(status: number, message: string): TurnkeepError {
  return Object.assign(new TurnkeepError('invalid_input', message), { status });
}

/** @internal Another site's form cannot send JSON, so asking for it keeps such requests out. */
export async function readJson(
  request: Request,
  maxBytes: number,
): Promise<Record<string, unknown>> {
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get('content-type') ?? '')) {
    throw refusal(415, 'the body must be JSON, with `content-type: application/json`');
  }
  const text = await readText(request, maxBytes);
  try {
    return check('body', JSON.parse(text || '{}'), 'object');
  } catch (error) {
    throw refusal(400, `the body is not a JSON object: ${describe(error)}`);
  }
}

async function readText(request: Request, maxBytes: number): Promise<string> {
  const tooLarge = () => refusal(413, `the body is over the limit of ${maxBytes} bytes`);
  if (Number(request.headers.get('content-length')) > maxBytes) throw tooLarge();
  let length = 0;
  const capped = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller) {
      length += chunk.length;
      if (length > maxBytes) throw tooLarge();
      controller.enqueue(chunk);
    },
  });
  return new Response(request.body?.pipeThrough(capped)).text().catch(() => {
    throw length > maxBytes ? tooLarge() : refusal(400, 'the body broke off');
  });
}

/** @internal */
export function json(value: unknown): Response {
  return Response.json(value, { headers: { 'cache-control': 'no-store' } });
}

/** @internal `useChat` shows the body as the error's message, so a fault of ours says nothing more. */
export function failure(error: unknown): Response {
  const own = error instanceof TurnkeepError ? error : undefined;
  const status = own?.status ?? (own && STATUSES[own.kind]) ?? 500;
  if (status >= 500) console.error(`turnkeep: a request failed: ${describe(error)}`);
  const vague =
    status === 503 ? 'the conversation is unavailable; try again' : 'the request failed';
  const headers = {
    'content-type': 'text/plain; charset=utf-8',
    'x-content-type-options': 'nosniff',
    ...(status === 503 && { 'retry-after': '1' }),
  };
  return new Response(status < 500 ? own?.message : vague, { status, headers });
}

/** @internal A reader that leaves stops nothing. */
export function events(source: AsyncIterable<UIPart[]>): Response {
  const [batches, encoder] = [source[Symbol.asyncIterator](), new TextEncoder()];
  let keepAlive: ReturnType<typeof setInterval>;
  const body = new ReadableStream<Uint8Array>({
    start(controller) {
      keepAlive = setInterval(() => controller.enqueue(encoder.encode(':\n\n')), KEEP_ALIVE_MS);
      keepAlive.unref?.();
    },
    async pull(controller) {
      const { done, value } = await batches.next().catch((error) => {
        clearInterval(keepAlive);
        throw error;
      });
      const lines = done ? ['[DONE]'] : value.map((chunk) => JSON.stringify(chunk));
      controller.enqueue(encoder.encode(lines.map((line) => `data: ${line}\n\n`).join('')));
      if (!done) return;
      clearInterval(keepAlive);
      controller.close();
    },
    cancel: () => clearInterval(keepAlive),
  });
  return new Response(body, {
    headers: {
      'content-type': 'text/event-stream',
      'cache-control': 'no-cache, no-transform',
      'x-vercel-ai-ui-message-stream': 'v1',
      'x-accel-buffering': 'no',
    },
  });
}
