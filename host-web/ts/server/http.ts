// Bodies in, and events and errors out.

import { check } from '../check.js';
import { describe, TurnkeepError } from '../error.js';
import type { ErrorKind } from '../generated/types.js';
import type { Batches } from '../ui/respond.js';

/** Proxies close a connection that is silent for long. */
const KEEP_ALIVE_MS = 15_000;
const COMMENT = ':\n\n';

const STATUSES: Partial<Record<ErrorKind, number>> = {
  invalid_input: 400,
  unsupported: 400,
  busy: 409,
  conflict: 409,
  limit: 429,
  store: 503,
  in_use: 503,
  closed: 503,
};

/** @internal */
export function refusal(status: number, message: string): TurnkeepError {
  return Object.assign(new TurnkeepError('invalid_input', message), { status });
}

/** @internal Whether a browser says that a page of another origin made the request. */
export function isFromElsewhere(request: Request): boolean {
  return (request.headers.get('sec-fetch-site') ?? 'same-origin') !== 'same-origin';
}

/** @internal Another site's form cannot send JSON, so asking for it keeps such requests out. */
export async function readJson(
  request: Request,
  maxBytes: number,
  advice: string,
): Promise<Record<string, unknown>> {
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get('content-type') ?? '')) {
    throw refusal(415, 'the body must be JSON, with `content-type: application/json`');
  }
  if (request.bodyUsed) {
    throw new TurnkeepError(
      'config',
      'the body has been read already; read a clone of the request',
    );
  }
  const text = await readText(request, maxBytes).catch(() => {
    throw refusal(400, 'the body broke off');
  });
  if (text === undefined) throw refusal(413, `the body is over ${maxBytes} bytes; ${advice}`);
  try {
    return check('body', JSON.parse(text || '{}'), 'object');
  } catch (error) {
    throw refusal(400, `the body is not a JSON object: ${describe(error)}`);
  }
}

/** Gives nothing as soon as the body is known to be too long. */
async function readText(request: Request, maxBytes: number): Promise<string | undefined> {
  if (Number(request.headers.get('content-length')) > maxBytes) return undefined;
  const [reader, decoder] = [request.body?.getReader(), new TextDecoder()];
  for (let [text, length] = ['', 0]; ; ) {
    const { value } = (await reader?.read()) ?? {};
    if (!value) return text + decoder.decode();
    length += value.length;
    // Cancelling would close the connection on some hosts, and lose the refusal.
    if (length > maxBytes) return undefined;
    text += decoder.decode(value, { stream: true });
  }
}

/** @internal */
export function json(value: unknown): Response {
  return Response.json(value, { headers: { 'cache-control': 'no-store' } });
}

/** @internal */
export function noContent(): Response {
  return new Response(null, { status: 204, headers: { 'cache-control': 'no-store' } });
}

/** @internal */
export function plainText(status: number, text: string, more: object = {}): Response {
  const type = { 'content-type': 'text/plain; charset=utf-8', 'x-content-type-options': 'nosniff' };
  return new Response(text, { status, headers: { ...type, 'cache-control': 'no-store', ...more } });
}

/** @internal */
export function failure(error: unknown): Response {
  const [status, text] = explain(error);
  return plainText(status, text, status === 503 ? { 'retry-after': '1' } : {});
}

/** `useChat` shows the text as the error's message, so the cause of a fault of ours is only logged. */
function explain(error: unknown): [status: number, text: string] {
  const own = error instanceof TurnkeepError ? error : undefined;
  const status = (own && STATUSES[own.kind]) ?? 500;
  if (own && status < 500)
    return [(own.kind === 'invalid_input' && own.status) || status, own.message];
  console.error(`turnkeep: a request failed: ${describe(error)}`);
  return [status, status === 503 ? 'the chat is unavailable; try again' : 'the request failed'];
}

/** @internal Streams `batches` as server-sent events. The turn goes on if the client leaves. */
export function events(batches: Batches): Response {
  const encoder = new TextEncoder();
  let keepAlive: ReturnType<typeof setInterval> | undefined;
  const next = async (): Promise<string[] | undefined> => {
    try {
      return (await batches.next()).value?.map((chunk) => JSON.stringify(chunk));
    } catch (error) {
      // `useChat` would take a body that merely ends for a whole answer.
      return [JSON.stringify({ type: 'error', errorText: explain(error)[1] })];
    }
  };
  const body = new ReadableStream<Uint8Array>({
    // Some hosts send the headers only with the first bytes.
    start: (controller) => controller.enqueue(encoder.encode(COMMENT)),
    async pull(controller) {
      keepAlive = setInterval(() => controller.enqueue(encoder.encode(COMMENT)), KEEP_ALIVE_MS);
      const lines = await next();
      clearInterval(keepAlive);
      controller.enqueue(encoder.encode(`data: ${lines?.join('\n\ndata: ') ?? '[DONE]'}\n\n`));
      if (!lines) controller.close();
    },
    cancel: () => clearInterval(keepAlive),
  });
  return new Response(body, {
    headers: {
      'content-type': 'text/event-stream',
      'cache-control': 'no-store, no-transform',
      'x-vercel-ai-ui-message-stream': 'v1',
      'x-accel-buffering': 'no',
    },
  });
}
