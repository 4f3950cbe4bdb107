// What is measured, and the targets.

import { agentClients, ownTime } from './agent.ts';
import { bundleKb } from './bundle.ts';
import {
  type Client,
  imagesClient,
  nativeClients,
  npmChatClients,
  npmClients,
  routeClients,
  storedClients,
} from './clients.ts';
import { conversation, storedConversation, type Work } from './conversation.ts';
import { options } from './options.ts';
import type { Load } from './postgres.ts';
import { type RouteReport, type RouteWork, route } from './route.ts';
import { images } from './stored.ts';

export interface Row {
  name: string;
  title: string;
  units: string[];
  /** The units of further figures, which have no ratio and no target. */
  asides?: string[];
  cases: Case[];
  /** The label of the case that ratios are taken to. Without one, the target is a figure. */
  baseline?: string;
  /** Sampled once, because it does not vary. */
  isExact?: boolean;
  /** For a slow row, in place of the usual number of samples. */
  samples?: number;
}

export interface Case {
  label: string;
  client: Client;
  atMost: number | undefined;
  /** Gives the function that takes one sample: a figure for each of the row's units and asides. */
  prepare(): Take | Promise<Take>;
}

type Take = () => Promise<number[]>;

const BURST: Work = { from: 'turn', events: 20_000 };
const CHAT: Work = { ...BURST, isChat: true };
const PACED: Work = { from: 'turn', events: 1500, gapMs: 1 };
const LONG: Work = { from: 'turn', events: 10, messages: 10_000, turns: 10 };
const START: Work = { from: 'import', events: 10 };
const RESTORE: Work = { from: 'open', events: 10, messages: 10_000 };
const CROWD: Work = { from: 'open', events: 100, conversations: 100 };
const STORED: Work = { from: 'open', events: 10, messages: 2000 };
const ROTATION: RouteWork = { events: 10, instances: 2, turns: 10 };
const STREAMS: RouteWork = { events: 20, gapMs: 100 };

const LOAD = ['Statements', 'kB written', 'kB read', 'ms of CPU in Postgres'];

export const rows: Row[] = [
  perEvent('npm-events', '20,000 events at once', npmClients, BURST, 1.5),
  perEvent('npm-chat', '20,000 chat completion chunks at once', npmChatClients, CHAT, 1.5),
  perEvent('npm-paced', '1,500 events, 1 ms apart', npmClients, PACED, 1.3),
  perTurn('npm-turn', 'a turn with 10,000 messages', npmClients, LONG, 0.7),
  perTurn('npm-start', 'import to the end of the first turn', npmClients, START, 1.5),
  {
    name: 'npm-bundle',
    title: 'a chat with one tool, for a browser',
    units: ['kB gzipped'],
    cases: beside(npmClients, 240, (client) => async () => [bundleKb(client)]),
    isExact: true,
  },
  ...scaling('npm', npmClients),
  {
    name: 'store-open',
    title: 'opening 1,000 stored turns and sending one',
    units: ['ms of CPU', 'ms elapsed'],
    cases: beside(storedClients, 0.5, async (client) => {
      const sample = await storedConversation(client, STORED);
      return () => sample().then(({ cpuMs, wallMs }) => [cpuMs, wallMs]);
    }),
    baseline: 'pi-durable',
  },
  {
    name: 'store-images',
    title: 'the memory to open 200 images of 1 MB',
    units: ['Times their stored size'],
    asides: ['MB', 'ms of CPU'],
    cases: (['files', 'postgres'] as const).map((where) => ({
      label: where,
      client: imagesClient,
      atMost: 2,
      async prepare() {
        const sample = await images(imagesClient, 200, where);
        return async () => {
          const { memoryKb, storedBytes, cpuMs } = await sample();
          return [(memoryKb * 1024) / storedBytes, (memoryKb * 1024) / 1e6, cpuMs];
        };
      },
    })),
    samples: 3,
  },
  perServedEvent('server-events', '20,000 events at once', { events: 20_000 }, 7),
  perServedEvent('server-paced', '1,500 events, 1 ms apart', { events: 1500, gapMs: 1 }, 5),
  {
    name: 'server-history',
    title: 'a turn on a warm instance, after one on another',
    units: ['Bytes read'],
    asides: [...LOAD, 'ms of CPU'],
    cases: sizes([10, 1000], 'turns', 1.5, (turns) => [
      { ...ROTATION, messages: 2 * turns },
      ({ database, cpuMs }) =>
        [database.bytesRead, ...loadOf(database), cpuMs].map((all) => all / (ROTATION.turns ?? 1)),
    ]),
    baseline: '10 turns',
    samples: 3,
  },
  {
    name: 'server-conversations',
    title: 'conversations that stream at once, on a pool of 10',
    units: ['ms of CPU', 'MiB'],
    asides: LOAD.map((unit) => `${unit}, each`),
    cases: sizes([100, 1000], 'conversations', 12, (conversations) => [
      { ...STREAMS, conversations },
      ({ cpuMs, memoryKb, database }) => [
        cpuMs,
        memoryKb / 1024,
        ...loadOf(database).map((all) => all / conversations),
      ],
    ]),
    baseline: '100 conversations',
    samples: 5,
  },
  perEvent('native-events', '20,000 events at once', nativeClients, BURST, 1),
  perEvent(
    'native-chat',
    '20,000 chat completion chunks at once',
    nativeClients.slice(0, 2),
    CHAT,
    1,
  ),
  perTurn('native-turn', 'a turn with 10,000 messages', nativeClients, LONG, 0.3),
  {
    name: 'native-agent',
    title: 'one prompt to an instant agent',
    units: ['ms elapsed', 'ms of CPU'],
    cases: beside(agentClients, 0.1, (client) => async () => {
      const { wallMs, cpuMs } = await ownTime(client);
      return [wallMs, cpuMs];
    }),
    baseline: 'acpx',
  },
  ...scaling('native', nativeClients),
];

export function rounds(row: Row): number {
  return row.isExact ? 1 : (options.samples ?? row.samples ?? 15);
}

/** One case for each client. Only turnkeep's has the target. */
function beside<C extends Client>(
  clients: readonly C[],
  target: number,
  prepare: (client: C) => Take | Promise<Take>,
): Case[] {
  return clients.map((client) => ({
    label: client.name,
    client,
    atMost: client.name === 'turnkeep' ? target : undefined,
    prepare: () => prepare(client),
  }));
}

function perEvent(name: string, title: string, clients: Client[], work: Work, target: number): Row {
  const cases = beside(clients, target, cpu(work, 1000 / work.events));
  return { name, title, units: ['µs of CPU an event'], cases, baseline: 'floor' };
}

function perTurn(name: string, title: string, clients: Client[], work: Work, target: number): Row {
  const cases = beside(clients, target, cpu(work, 1 / (work.turns ?? 1)));
  return { name, title, units: ['ms of CPU'], cases, baseline: 'floor' };
}

function perServedEvent(name: string, what: string, work: RouteWork, samples: number): Row {
  const cases = beside(routeClients, 0.4, async (client) => {
    const sample = await route(client, work);
    return async () => {
      const { cpuMs, database } = await sample();
      return [(cpuMs * 1000) / work.events, ...loadOf(database)];
    };
  });
  const [title, units] = [`a server passes on ${what}`, ['µs of CPU an event']];
  return { name, title, units, asides: LOAD, cases, baseline: 'ai', samples };
}

/** turnkeep's server at a usual size and at a large one, which has the target. */
function sizes(
  counts: [number, number],
  what: string,
  target: number,
  plan: (count: number) => [RouteWork, (report: RouteReport) => number[]],
): Case[] {
  const [client] = routeClients;
  return counts.map((count, index) => ({
    label: `${count.toLocaleString('en')} ${what}`,
    client,
    atMost: index ? target : undefined,
    async prepare() {
      const [work, figures] = plan(count);
      const sample = await route(client, work);
      return () => sample().then(figures);
    },
  }));
}

function loadOf({ statements, bytesWritten, bytesRead, cpuMs }: Load): number[] {
  return [statements, bytesWritten / 1000, bytesRead / 1000, cpuMs];
}

function cpu(work: Work, factor: number) {
  return (client: Client) => {
    const sample = conversation(client, work);
    return async () => [(await sample()).cpuMs * factor];
  };
}

function scaling(host: string, clients: Client[]): Row[] {
  const turnkeep = clients.filter((client) => client.name === 'turnkeep');
  const usual = { events: BURST, messages: RESTORE, conversations: CROWD };
  return Object.entries(usual).map(([what, work]) => {
    const size = work[what as keyof typeof usual] ?? 0;
    const label = (times: number) => `${(size * times).toLocaleString('en')} ${what}`;
    const sized = (client: Client, times: number, atMost?: number): Case => ({
      label: label(times),
      client,
      atMost,
      prepare() {
        const sample = conversation(client, { ...work, [what]: size * times });
        return () => sample().then(({ cpuMs, memoryKb }) => [cpuMs, memoryKb / 1024]);
      },
    });
    return {
      name: `${host}-scale-${what}`,
      title: `turnkeep with ten times the ${what}`,
      units: ['ms of CPU', 'MiB'],
      cases: turnkeep.flatMap((client) => [sized(client, 1), sized(client, 10, 12)]),
      baseline: label(1),
    };
  });
}
