// One sample of a chat server: node serve.js CLIENT_FILE JOB
// It prints its port. The lines `open` and `close` then start and end measuring, and get a reply.

import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import type { Job, Route } from './job.ts';
import { openWindow } from './window.ts';

const [client = '', json = ''] = process.argv.slice(2);
const job: Job = JSON.parse(json);
const { route }: { route: Route } = await import(client);
const handle = route(job);

const server = createServer({ keepAliveTimeout: 0 }, relay);
await once(server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }), 'listening');
console.log((server.address() as AddressInfo).port);

let close: ReturnType<typeof openWindow> | undefined;
for await (const line of createInterface(process.stdin)) {
  if (line === 'open') close = openWindow();
  console.log(JSON.stringify(line === 'close' ? close?.() : null));
}
process.exit();

/** What a framework does around a route, and the same for every server. */
async function relay(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  const headers = incoming.headers as Record<string, string>;
  const init = { method: 'POST', headers, body: await text(incoming) };
  const response = await handle(new Request(`http://127.0.0.1${incoming.url}`, init));
  outgoing.writeHead(response.status, Object.fromEntries(response.headers));
  for await (const chunk of response.body ?? []) {
    if (!outgoing.write(chunk)) await once(outgoing, 'drain');
  }
  outgoing.end();
}
