// One sample: node sample.js CLIENT_FILE JOB

import { readFileSync } from 'node:fs';
import type { Job, Module, Report, Send } from './job.ts';
import { openWindow } from './window.ts';

const [client = '', json = ''] = process.argv.slice(2);
const job: Job = JSON.parse(json);
const history = job.history ? readFileSync(job.history) : undefined;

let close = openWindow();
const { open, close: shutDown }: Module = await import(client);
if (job.from === 'open') {
  await (await open({ ...job, id: 'warm-up' }))(job.prompt);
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
await shutDown?.();

async function converse(send: Send): Promise<string[]> {
  const texts = [];
  for (let turn = 0; turn < job.turns; turn++) texts.push(await send(job.prompt));
  return texts;
}
