// One sample: node sample.js CLIENT_FILE JOB

import { readFileSync, writeFileSync } from 'node:fs';
import type { Job, Open, Report, Send } from './job.ts';

const [client = '', json = ''] = process.argv.slice(2);
const job: Job = JSON.parse(json);
const history = job.history ? readFileSync(job.history) : undefined;

let close = openWindow();
const { open }: { open: Open } = await import(client);
if (job.from === 'open') {
  await (await open(job))(job.prompt);
  close = openWindow();
}
const chats = await Promise.all(
  Array.from({ length: job.conversations }, () => open(job, history)),
);
if (job.from === 'turn') {
  await chats[0]?.(job.prompt);
  close = openWindow();
}
const texts = await Promise.all(chats.map(converse));
console.log(JSON.stringify({ ...close(), texts: texts.flat() } satisfies Report));

async function converse(send: Send): Promise<string[]> {
  const texts = [];
  for (let turn = 0; turn < job.turns; turn++) texts.push(await send(job.prompt));
  return texts;
}

function openWindow(): () => Omit<Report, 'texts'> {
  // Brings the peak down to the present level.
  writeFileSync('/proc/self/clear_refs', '5');
  const [memory, wall, cpu] = [peakKb(), performance.now(), process.cpuUsage()];
  return () => {
    const { user, system } = process.cpuUsage(cpu);
    const wallMs = performance.now() - wall;
    return { cpuMs: (user + system) / 1000, wallMs, memoryKb: peakKb() - memory };
  };
}

function peakKb(): number {
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))?.[1]);
}
