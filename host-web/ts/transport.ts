import { typeOf } from './check.js';
import { describe } from './error.js';
import type { RawBody } from './generated/binding.js';
import { Tenant } from './wasm/tenant.js';

const LARGE = 1 << 20;

/** A stand-in for `fetch`. It must honour `init.signal` and `init.redirect`. */
export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** @internal What `src/http.rs` does not leave to gloo-net. */
export function transport(custom: Fetch | undefined) {
  return {
    isPlain: (length: number) => !custom && !goesAsStream(length),

    async post(url: string, given: Headers, body: Uint8Array<ArrayBuffer>, signal: AbortSignal) {
      // Plain values, which is what wrappers that add a header or log a body expect.
      const headers = Object.fromEntries(given);
      const init: RequestInit = { method: 'POST', headers, redirect: 'manual', signal };
      // `body` is a view of the wasm's memory, which may move while the request is under way.
      return standard(
        await (custom
          ? custom(url, { ...init, body: new TextDecoder().decode(body) })
          : fetch(url, withBytes(init, body.slice()))),
      );
    },

    read(body: ReadableStream | undefined, signal: AbortSignal, raw: RawBody): void {
      void pump(body, signal, guarded(raw, Tenant.current()));
    },
  };
}

/**
 * @internal The globals as gloo-net sees them. It traps on a response or an error of another realm
 * or framework, and it waits with closures, which must enter the wasm through their tenant.
 */
export const forGloo = {
  Response: { [Symbol.hasInstance]: () => true },
  fetch(request: Request) {
    const tenant = Tenant.current();
    const response = (async () => standard(await fetch(request)))();
    return {
      // biome-ignore lint/suspicious/noThenProperty: it stands for the promise
      then: (resolve: (response: Response) => void, reject: (error: Error) => void) =>
        response.then(
          (value) => tenant.attempt(() => resolve(value)),
          (error) => tenant.attempt(() => reject(new Error(describe(error)))),
        ),
    };
  },
};

function standard(response: Response): Response {
  const isStandard =
    typeOf(response) === 'Response' &&
    (response.body === null || typeOf(response.body) === 'ReadableStream');
  if (!isStandard) throw new Error('`fetch` must resolve to a standard Response');
  return response;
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
function goesAsStream(length: number): boolean {
  return length >= LARGE && Boolean(globalThis.navigator?.userAgent?.startsWith('Node.js'));
}

function withBytes(
  init: RequestInit,
  bytes: Uint8Array<ArrayBuffer>,
): RequestInit & { duplex?: 'half' } {
  if (!goesAsStream(bytes.length)) return { ...init, body: bytes };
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

async function pump(body: ReadableStream | undefined, signal: AbortSignal, reply: Reply) {
  try {
    const reader = body?.getReader();
    // Node's `fetch` stops following a `Request`'s signal once that is collected.
    signal.addEventListener('abort', () => reader?.cancel().catch(() => {}));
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
