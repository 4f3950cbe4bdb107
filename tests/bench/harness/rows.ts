// What is measured, and the targets.

import { agentClients, ownTime } from './agent.ts';
import { bundleKb } from './bundle.ts';
import { type Client, nativeClients, npmChatClients, npmClients } from './clients.ts';
import { conversation, type Work } from './conversation.ts';

export interface Row {
  name: string;
  title: string;
  units: string[];
  cases: Case[];
  /** The label of the case that ratios are taken to. Without one, the target is a figure. */
  baseline?: string;
  /** Sampled once, because it does not vary. */
  isExact?: boolean;
}

export interface Case {
  label: string;
  client: Client;
  atMost: number | undefined;
  /** Gives the function that takes one sample: a figure for each of the row's units. */
  prepare(): () => Promise<number[]>;
}

const BURST: Work = { from: 'turn', events: 20_000 };
const CHAT: Work = { ...BURST, isChat: true };
const PACED: Work = { from: 'turn', events: 1500, gapMs: 1 };
const LONG: Work = { from: 'turn', events: 10, messages: 10_000, turns: 10 };
const START: Work = { from: 'import', events: 10 };
const RESTORE: Work = { from: 'open', events: 10, messages: 10_000 };
const CROWD: Work = { from: 'open', events: 100, conversations: 100 };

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
    cases: beside(npmClients, 150, (client) => async () => [bundleKb(client)]),
    isExact: true,
  },
  ...scaling('npm', npmClients),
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

function beside<C extends Client>(
  clients: C[],
  target: number,
  prepare: (client: C) => () => Promise<number[]>,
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

function cpu(work: Work, factor: number) {
  return (client: Client) => {
    const sample = conversation(client, work);
    return async () => [(await sample()).cpuMs * factor];
  };
}

function scaling(host: string, clients: Client[]): Row[] {
  const turnkeep = clients.filter((client) => client.name === 'turnkeep');
  const sizes = { events: BURST, messages: RESTORE, conversations: CROWD };
  return Object.entries(sizes).map(([what, work]) => {
    const size = work[what as keyof typeof sizes] ?? 0;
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
