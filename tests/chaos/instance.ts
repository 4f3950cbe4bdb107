// One server process: the real handler on a Unix socket, with a scripted model. It brings faults on
// itself when it is told to, so that they can strike at the worst moments.

import { appendFileSync, writeSync } from 'node:fs';
import { createServer } from 'node:http';
import { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { setTimeout as pause } from 'node:timers/promises';
import pg from 'pg';
import { confirmed } from 'turnkeep';
import { postgresStore } from 'turnkeep/postgres';
import { chatHandler, openChats } from 'turnkeep/server';
import {
  type ModelRequest,
  type ScriptedReply,
  scriptedJudge,
  scriptedModel,
} from 'turnkeep/testing';

const [database, socketPath, record = '', leaseMs] = process.argv.slice(2);
const note = (...words: unknown[]) => appendFileSync(record, `${words.join(' ')}\n`);

let armed: { signal: string; at: string } | undefined;
let [cutsNext, deafUntil, isCounted] = [false, 0, false];

/** Sends this process the signal that is armed for `place`, if there is one. */
function reach(place: string): void {
  if (armed?.at !== place) return;
  const { signal } = armed;
  armed = undefined;
  note('fault', signal);
  writeSync(1, 'struck\n');
  process.kill(process.pid, signal);
}

createInterface(process.stdin)
  .on('line', (line) => {
    const [order = '', at = ''] = line.split(' ');
    if (order === 'cut') cutsNext = true;
    else if (order === 'deafen') [deafUntil, isCounted] = [performance.now() + 1_000, false];
    else {
      const own = { signal: order, at };
      armed = own;
      // The fault strikes anyway if no request reaches the place.
      setTimeout(() => armed === own && reach(at), 1_000);
    }
  })
  .on('close', () => process.exit());

/** After `cut`, it breaks as the next answer arrives, when the statement may have committed. */
class BrittleSocket extends Socket {
  override emit(event: string, ...args: unknown[]): boolean {
    if (event !== 'data' || !cutsNext) return super.emit(event, ...args);
    cutsNext = false;
    note('fault', 'dropped-database-connection');
    this.destroy();
    return true;
  }
}

/** After `deafen`, it drops Postgres's notifications for a second. */
class DeafClient extends pg.Client {
  override emit(event: string, ...args: unknown[]): boolean {
    if (event !== 'notification' || performance.now() > deafUntil)
      return super.emit(event, ...args);
    if (!isCounted) note('fault', 'dropped-notifications');
    isCounted = true;
    return true;
  }
}

/** The model calls the tool that a message names, and tries again if the outcome is unknown. */
function reply({ messages }: ModelRequest): ScriptedReply {
  const place = messages.findLastIndex((it) => it.role === 'user' && /^\w+ o\d+$/.test(it.text));
  const said = messages[place]?.text ?? '';
  const [name = '', order] = said.split(' ');
  const results = messages.slice(place).filter(({ role }) => role === 'tool');
  const isUnsure = results.length === 1 && /program stopped/.test(`${results[0]?.text}`);
  const wasNotRun = results.every((it) => it.text.includes('It did not run'));
  if (name in tools && (wasNotRun || isUnsure)) return { calls: [{ name, args: { order } }] };
  async function* pieces() {
    yield 'I see. ';
    reach('model');
    await pause(30);
    yield `Heard ${said}`;
  }
  return { text: pieces() };
}

const tool = {
  description: 'Acts on an order',
  parameters: { type: 'object' },
  async run({ order }: Record<string, unknown>) {
    reach('started');
    note('ran', order, process.pid);
    reach('ran');
    await pause(20);
    return 'done';
  },
};
const tools = {
  note: tool,
  refund: { ...tool, when: confirmed({ ask: true }) },
  escalate: { ...tool, approver: 'staff' },
};

const pool = new pg.Pool({
  connectionString: database,
  max: 4,
  Client: DeafClient,
  stream: () => new BrittleSocket(),
});
const chats = openChats({
  store: postgresStore(pool, { leaseMs: Number(leaseMs) }),
  options: () => ({
    ...scriptedModel(reply),
    judge: scriptedJudge(({ said }) => said.startsWith('yes')),
    tools,
    hooks: {
      // The start of the tool is stored only after this.
      async beforeTool({ args }) {
        await pause(30);
        note('admitted', Object(args).order, process.pid);
        reach('admitted');
        return true;
      },
    },
  }),
});
const handle = chatHandler(chats, { user: (request) => request.headers.get('x-user') });

/** The routes that an application would add, for staff and triggers, and one for the transcript. */
async function ownRoute(path: string, user: string, body: string): Promise<Response> {
  const { id, call, verdict, event } = JSON.parse(body);
  if (path === '/transcript') return Response.json(await chats.transcript(id, { user }));
  if (path === '/trigger')
    return Response.json((await chats.trigger(id, event, { user, id: event })) ?? null);
  const { result } = await chats.answer(id, call, verdict, { user, as: 'staff' });
  const ending = result.then(({ error }) =>
    Buffer.from(JSON.stringify({ type: error ? 'error' : 'finish' })),
  );
  return new Response(
    new ReadableStream({
      async pull(stream) {
        stream.enqueue(await ending);
        stream.close();
      },
    }),
  );
}

createServer(async (request, response) => {
  const body = await text(request).catch(() => undefined);
  if (body === undefined) return;
  const [path = '', headers] = [request.url, request.headers as Record<string, string>];
  const answer = path.startsWith('/api/')
    ? await handle(new Request(`http://localhost${path}`, { method: 'POST', headers, body }))
    : await ownRoute(path, `${headers['x-user']}`, body).catch(
        ({ kind, message }) =>
          new Response(message, { status: { store: 503, conflict: 409 }[kind as string] ?? 500 }),
      );
  response.writeHead(answer.status).flushHeaders();
  reach('acknowledged');
  for await (const chunk of answer.body ?? []) if (!response.destroyed) response.write(chunk);
  response.end();
}).listen(socketPath, () => writeSync(1, 'ready\n'));
