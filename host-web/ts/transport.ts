import { typeOf } from './check.js';
import { describe } from './error.js';
import type { RawBody } from './generated/binding.js';
import { Tenant } from './wasm/tenant.js';

const LARGE = 1 << 20;

/** A stand-in for `fetch`. It must honour `init.signal` and `init.redirect`. */
export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

type Init = Omit<RequestInit, 'headers' | 'body'> & {
  headers: Headers;
  body: Uint8Array<ArrayBuffer>;
};

/** @internal Sends the requests that gloo-net cannot, and reads every response's body. */
export function transport(custom: Fetch | undefined) {
  return {
    isPlain: !custom,

    // `body` is a view of the wasm's memory, which may move while the request is under way.
    post: (url: string, headers: Headers, body: Init['body'], signal: AbortSignal) =>
      send(
        url,
        { method: 'POST', headers, redirect: 'manual', signal, body: custom ? body : body.slice() },
        custom,
      ),

    read(body: ReadableStream | undefined, raw: RawBody): void {
      void pump(body, guarded(raw, Tenant.current()));
    },
  };
}

/** A real `Request` would copy the body again, and wrappers of `fetch` expect a URL. */
class PlainRequest {
  constructor(
    readonly url: string,
    readonly init: Init,
  ) {}
}

/**
 * @internal The globals as gloo-net sees them. It traps on a response or an error of another realm
 * or framework, and it waits with closures, which must enter the wasm through their tenant.
 */
export const forGloo = {
  Request: PlainRequest,
  Response: { [Symbol.hasInstance]: () => true },
  fetch({ url, init }: PlainRequest) {
    const [tenant, response] = [Tenant.current(), send(url, init)];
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

async function send(url: string, { body, ...rest }: Init, custom?: Fetch): Promise<Response> {
  // Plain values, which is what wrappers that add a header or log a body expect.
  const init = { ...rest, headers: Object.fromEntries(rest.headers) };
  const response = await (custom
    ? custom(url, { ...init, body: new TextDecoder().decode(body) })
    : fetch(url, withBytes(init, body)));
  const isStandard =
    typeOf(response) === 'Response' &&
    (response.body === null || typeOf(response.body) === 'ReadableStream');
  if (!isStandard) throw new Error('`fetch` must resolve to a standard Response');
  return response;
}

type Reply = Pick<RawBody, 'push' | 'fail' | 'free'>;

/** After a trap, `push` gives false, which cancels the body. */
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

async function pump(body: ReadableStream | undefined, reply: Reply) {
  try {
    const reader = body?.getReader();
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
