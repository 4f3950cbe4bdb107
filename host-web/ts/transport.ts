import { typeOf } from './check.js';
import { describe } from './error.js';
import type { RawBody } from './generated/binding.js';
import { Tenant } from './wasm/tenant.js';

const LARGE = 1 << 20;

/** A stand-in for `fetch`. It must honour `init.signal` and `init.redirect`. */
export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** @internal Sends the binding's requests through `custom`, or else the global `fetch`. */
export function transport(custom: Fetch | undefined) {
  return {
    async post(
      url: string,
      headers: string,
      body: Uint8Array<ArrayBuffer>,
      signal: AbortSignal,
      raw: RawBody,
    ): Promise<{ status: number; retryAfter: string | null }> {
      const reply = guarded(raw, Tenant.current());
      try {
        const init: RequestInit = {
          method: 'POST',
          // Plain values, which is what wrappers that add a header or log a body expect.
          headers: joined(JSON.parse(headers)),
          redirect: 'manual',
          signal,
        };
        // `body` is a view of the wasm's memory, which may move while the request is under way.
        const response = await (custom
          ? custom(url, { ...init, body: new TextDecoder().decode(body) })
          : fetch(url, withBytes(init, body.slice())));
        const isResponse =
          typeOf(response) === 'Response' &&
          (response.body === null || typeOf(response.body) === 'ReadableStream');
        if (!isResponse) throw new Error('`fetch` must resolve to a standard Response');
        void pump(response.body?.getReader(), reply);
        // A browser hides the status of a redirect that it does not follow.
        return { status: response.status || 302, retryAfter: response.headers.get('retry-after') };
      } catch (error) {
        reply.free();
        throw error;
      }
    },
  };
}

type Reply = Pick<RawBody, 'push' | 'fail' | 'free'>;

/** After a trap, no more is wanted. */
function guarded(raw: RawBody, tenant: Tenant): Reply {
  return {
    push: (chunk) => tenant.attempt(() => raw.push(chunk)) ?? false,
    fail: (cause) => tenant.attempt(() => raw.fail(cause)),
    free: () => tenant.attempt(() => raw.free()),
  };
}

/** Node's `fetch` copies bytes twice, which is most of a long history's turn, but not a stream. */
function withBytes(
  init: RequestInit,
  bytes: Uint8Array<ArrayBuffer>,
): RequestInit & { duplex?: 'half' } {
  if (bytes.length < LARGE || !globalThis.navigator?.userAgent?.startsWith('Node.js')) {
    return { ...init, body: bytes };
  }
  const body = new ReadableStream({
    start(stream) {
      stream.enqueue(bytes);
      stream.close();
    },
  });
  const headers = { ...init.headers, 'content-length': String(bytes.length) };
  // With credentials, a 401 would be sent again, and a stream cannot be.
  return { ...init, headers, body, duplex: 'half', credentials: 'omit' };
}

function joined(headers: [string, string][]): Record<string, string> {
  return Object.fromEntries(new Headers(headers));
}

async function pump(reader: ReadableStreamDefaultReader | undefined, reply: Reply) {
  try {
    while (reader) {
      const { done, value } = await reader.read();
      if (done) break;
      const isBytes = value instanceof Uint8Array || typeOf(value) === 'Uint8Array';
      if (!isBytes) throw new Error('the body is not a stream of bytes');
      const isWanted = value.length > LARGE ? await pushSlices(value, reply) : reply.push(value);
      if (!isWanted) await reader.cancel();
    }
  } catch (error) {
    reply.fail(describe(error));
  }
  reply.free();
}

/** Core reads each slice before the next is copied, so a huge chunk stops at its limits. */
async function pushSlices(chunk: Uint8Array, reply: Reply): Promise<boolean> {
  for (let start = 0; start < chunk.length; start += LARGE) {
    if (!reply.push(chunk.subarray(start, start + LARGE))) return false;
    await new Promise((resume) => setTimeout(resume));
  }
  return true;
}
