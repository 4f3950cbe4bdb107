import { typeOf } from './check.js';

/** A stand-in for `fetch`. It must honour `init.signal` and `init.redirect`. */
export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

/** Sends the binding's requests through `custom`, or else the global `fetch`. */
export function transport(custom: Fetch | undefined) {
  return {
    async send(request: Request): Promise<Response> {
      const response = await (custom ? custom(request.url, await init(request)) : fetch(request));
      const isResponse =
        typeOf(response) === 'Response' &&
        (response.body === null || typeOf(response.body) === 'ReadableStream');
      if (!isResponse) throw new Error('`fetch` must resolve to a standard Response');
      return response;
    },
  };
}

/** Plain values, which is what wrappers that add a header or log a body expect. */
async function init(request: Request): Promise<RequestInit> {
  const { method, headers, redirect, signal } = request;
  return {
    method,
    headers: Object.fromEntries(headers),
    body: await request.text(),
    redirect,
    signal,
  };
}
