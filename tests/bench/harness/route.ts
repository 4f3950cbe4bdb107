// Samples of a chat server. The harness plays the browsers, as `useChat` would.

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { Agent, type IncomingMessage, request } from 'node:http';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { isDeepStrictEqual } from 'node:util';
import { type Job, type Report, STORED_ID, USER } from '../npm/job.ts';
import { type NpmClient, storedClients } from './clients.ts';
import { history, JOB, PROMPT, reply } from './content.ts';
import { options } from './options.ts';
import { createDatabase, dropDatabase, type Load, meter, withStore } from './postgres.ts';
import { environment } from './process.ts';
import { serve } from './server.ts';
import { fill } from './stored.ts';

export interface RouteWork {
  /** How many events each reply has. */
  events: number;
  gapMs?: number;
  conversations?: number;
  /** How many messages are stored beforehand. With none, the warm-up has its own conversation. */
  messages?: number;
  /** The measured turns of each conversation, which go to the instances in rotation. */
  turns?: number;
  instances?: number;
}

export interface RouteReport extends Omit<Report, 'texts' | 'wallMs'> {
  /** All zero for a server that stores nothing. */
  database: Load;
}

interface Message {
  id: string;
  role: 'user' | 'assistant';
  parts: [{ type: 'text'; text: string }];
  metadata?: unknown;
}

/** What one browser has. */
interface Page {
  id: string;
  messages: Message[];
}

const IDLE: Load = { statements: 0, bytesRead: 0, bytesWritten: 0, cpuMs: 0 };

/** Gives the function that takes one sample, which fails unless all the work was done. */
export async function route(client: NpmClient, work: RouteWork) {
  const { gapMs = 0, conversations = 1, turns = 1, instances = 1 } = work;
  const [warmUp, answer] = [reply(10, false), reply(work.events, false)];
  const stored = history(work.messages ?? 0);
  const template = client.name === 'turnkeep' ? await createDatabase() : undefined;
  if (template && stored.length) await fill(storedClients[0], template, stored);

  const exchanges = (count: number, text: string) => Array(count).fill([PROMPT, text]).flat();
  const before = stored.length ? [...stored, ...exchanges(instances, warmUp.text)] : [];
  const whole = [...before, ...exchanges(turns, answer.text)];
  const requests = Array.from({ length: conversations * turns }, (_, index) =>
    whole.slice(0, before.length + 2 * Math.floor(index / conversations) + 1),
  );

  return async (): Promise<RouteReport> => {
    await using ends = new AsyncDisposableStack();
    const store = template && (await createDatabase(template));
    if (store) ends.defer(() => dropDatabase(store));
    const database = store ? await meter(store) : undefined;
    ends.defer(() => void database?.close());
    const script = { warmUp, warmUps: instances, reply: answer, gapMs, together: conversations };
    const model = await serve(script);
    ends.defer(model.close);
    const job: Job = { ...JOB, url: model.url, ...(database && { store: database.url }) };
    const servers = await Promise.all(
      Array.from({ length: instances }, () => start(client, job, ends)),
    );

    const pages = Array.from({ length: conversations }, (_, index) =>
      page(index ? `other-${index}` : STORED_ID.slice(USER.length + 1), stored),
    );
    const first = (stored.length && pages[0]) || page('warm-up', []);
    for (const server of servers) {
      await server.send(first);
      await database?.quiet();
    }

    await Promise.all(servers.map((server) => server.tell('open')));
    const base = database?.load() ?? IDLE;
    for (let turn = 0; turn < turns; turn++) {
      await Promise.all(pages.map((one) => servers[turn % instances]?.send(one)));
      await database?.quiet();
    }
    const costs: Report[] = await Promise.all(servers.map((server) => server.tell('close')));
    const load = { ...(database?.load() ?? IDLE) };
    for (const key of Object.keys(load) as (keyof Load)[]) load[key] -= base[key];

    const isWhole = (texts: string[]) => isDeepStrictEqual(texts, whole);
    if (!pages.every(({ messages }) => isWhole(messages.map(({ parts }) => parts[0].text)))) {
      throw new Error(`${client.name} did not deliver the text that was served`);
    }
    if (!isDeepStrictEqual(model.requests(), requests)) {
      throw new Error(`${client.name} did not send the whole history, once a turn`);
    }
    if (store && !(await storedTexts(store, pages)).every(isWhole)) {
      throw new Error(`${client.name} did not store the whole conversation`);
    }
    const complaint = servers.map((server) => server.complaints()).join('');
    if (complaint) throw new Error(`${client.name} reported: ${complaint.slice(0, 500)}`);

    const sum = (key: 'cpuMs' | 'memoryKb') => costs.reduce((all, cost) => all + cost[key], 0);
    return { cpuMs: sum('cpuMs'), memoryKb: sum('memoryKb'), database: load };
  };
}

function page(id: string, texts: string[]): Page {
  const messages = texts.map((text, index) =>
    message(`m${index}`, index % 2 ? 'assistant' : 'user', text),
  );
  return { id, messages };
}

function message(id: string, role: Message['role'], text: string, metadata?: unknown): Message {
  return { id, role, parts: [{ type: 'text', text }], metadata };
}

async function start(client: NpmClient, job: Job, ends: AsyncDisposableStack) {
  const [program = '', ...args] = [...options.under, ...client.command, JSON.stringify(job)];
  const child = spawn(program, args, { env: environment, timeout: 600_000 });
  const [exit, agent] = [once(child, 'close'), new Agent({ keepAlive: true })];
  child.stdin.on('error', () => {});
  ends.defer(async () => {
    child.stdin.end();
    await exit;
    agent.destroy();
  });
  let complaints = '';
  child.stderr.on('data', (chunk) => {
    complaints += chunk;
  });
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  async function hear() {
    const { done, value } = await lines.next();
    if (done) throw new Error(`${client.name} ended: ${await exit.then(() => complaints)}`);
    return JSON.parse(value);
  }
  const url = `http://127.0.0.1:${await hear()}/api/chat`;

  return {
    /** Its stderr, unless a profiler writes there too. */
    complaints: () => (options.under.length ? '' : complaints),
    tell(line: 'open' | 'close') {
      child.stdin.write(`${line}\n`);
      return hear();
    },
    /** Runs one turn, and adds it to the page. */
    async send({ id, messages }: Page): Promise<void> {
      messages.push(message(`m${messages.length}`, 'user', PROMPT));
      const headers = { 'content-type': 'application/json' };
      const posted = request(url, { method: 'POST', headers, agent });
      posted.end(JSON.stringify({ id, messages, trigger: 'submit-message' }));
      const [response] = (await once(posted, 'response')) as [IncomingMessage];
      const body = await text(response);
      const events = body.split('\n\n').filter((event) => event.startsWith('data: {'));
      const chunks = events.map((event) => JSON.parse(event.slice('data: '.length)));
      const last = chunks.at(-1);
      if (last?.type !== 'finish' || chunks.some(({ type }) => type === 'error')) {
        throw new Error(`${client.name} answered ${response.statusCode}: ${body.slice(-300)}`);
      }
      const said = chunks.map(({ type, delta }) => (type === 'text-delta' ? delta : '')).join('');
      messages.push(message(`m${messages.length}`, 'assistant', said, last.messageMetadata));
    },
  };
}

/** Reads the conversations from the database, so that no server's cache can hide a lost write. */
async function storedTexts(url: string, pages: Page[]): Promise<string[][]> {
  const { readTranscript } = await import('turnkeep');
  const read = async (bytes: Uint8Array = new Uint8Array()) =>
    (await readTranscript(bytes)).map((entry) => entry.text);
  return withStore(url, (store) =>
    Promise.all(pages.map(async ({ id }) => read((await store.load(`${USER}/${id}`))?.bytes))),
  );
}
