import { once } from 'node:events';
import { createServer, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout } from 'node:timers/promises';
import type { Reply } from './content.ts';

export interface Script {
  /** The answer to the first request, if that is not measured. */
  warmUp: Reply | undefined;
  /** How many requests get that answer. One by default. */
  warmUps?: number;
  reply: Reply;
  /** The pause between events. With none, a reply is one write. */
  gapMs: number;
  /** No reply begins until so many requests wait for one. */
  together: number;
}

/** Serves one sample. Requests are only kept, so that checking them takes no CPU from the client. */
export async function serve({ warmUp, warmUps = 1, reply, gapMs, together }: Script) {
  const bodies: Buffer[][] = [];
  const waiting: ServerResponse[] = [];

  async function answer(response: ServerResponse) {
    if (!gapMs) return response.end(reply.whole);
    for (const event of reply.events) {
      response.write(event);
      await setTimeout(gapMs);
    }
    return response.end();
  }

  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    const body: Buffer[] = [];
    request.on('data', (chunk) => body.push(chunk));
    request.on('end', () => {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      if (warmUp && warmUps-- > 0) {
        response.end(warmUp.whole);
        return;
      }
      bodies.push(body);
      if (waiting.push(response) === together) waiting.splice(0).forEach(answer);
    });
  });

  return {
    ...(await listen(server)),
    /** The messages of each measured request. */
    requests: () => bodies.map((body) => messagesOf(Buffer.concat(body).toString())),
  };
}

/** Gives `replies` in order, whatever is asked. */
export function recite(replies: Reply[]) {
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
    request.resume().on('end', () => {
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      response.end(replies.shift()?.whole);
    });
  });
  return listen(server);
}

async function listen(server: Server) {
  await once(server.listen({ host: '127.0.0.1', port: 0, backlog: 4096 }), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => server.close().closeAllConnections(),
  };
}

/** Joins neighbours of one role, since a client may keep each event as a content of its own. */
function messagesOf(body: string): string[] {
  const request: {
    messages?: { content: string }[];
    contents: { role: string; parts: { text?: string }[] }[];
  } = JSON.parse(body);
  if (request.messages) return request.messages.map(({ content }) => content);
  const messages: string[] = [];
  let speaker = 'model';
  for (const { role, parts } of request.contents) {
    const text = parts.map((part) => part.text ?? '').join('');
    if (role === speaker) messages[messages.length - 1] += text;
    else messages.push(text);
    speaker = role;
  }
  return messages;
}
