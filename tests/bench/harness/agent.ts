// One prompt to an agent that answers at once, from the start of a program to its exit.

import { join } from 'node:path';
import type { Report } from '../npm/job.ts';
import { binary, type Client, cargo } from './clients.ts';
import { PROMPT } from './content.ts';
import { options } from './options.ts';
import { root, sample } from './process.ts';

const AGENT = binary('bench-agent');
const TOOLS = cargo('--package bench-agent');
/** Built together with the library's benchmark client, so that they share their dependencies. */
const PROGRAM = cargo('--package bench-turnkeep --package turnkeep --bin turnkeep');
const ACPX = join(root, 'tests/peers/node_modules/acpx/dist/cli.js');

/** Both programs split this as a shell would. */
const agent = ['--agent', JSON.stringify(AGENT)];

export const agentClients: Client[] = [
  {
    name: 'acpx',
    builds: [TOOLS, 'need_peers'],
    command: [process.execPath, ACPX, ...agent, '--format', 'quiet', 'exec'],
  },
  { name: 'turnkeep', builds: [TOOLS, PROGRAM], command: [binary('turnkeep'), 'run', ...agent] },
];

const REQUESTS = ['initialize', 'session/new', 'session/prompt']
  .map((method, id) => ({ id, method, params: { prompt: [{ type: 'text', text: PROMPT }] } }))
  .map((request) => `${JSON.stringify(request)}\n`)
  .join('');

/** The program's times, less those of the agent when it is given the same requests alone. */
export async function ownTime({
  name,
  command,
}: Client): Promise<Pick<Report, 'cpuMs' | 'wallMs'>> {
  const timed = binary('bench-timed');
  const alone = await sample([timed, AGENT], REQUESTS);
  const whole = await sample([timed, ...options.under, ...command, PROMPT]);
  if (whole.texts.join('').trim() !== `You said: ${PROMPT}`) {
    throw new Error(`${name} did not print the agent's answer, but ${JSON.stringify(whole.texts)}`);
  }
  return { cpuMs: whole.cpuMs - alone.cpuMs, wallMs: whole.wallMs - alone.wallMs };
}
