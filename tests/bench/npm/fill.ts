// Fills a store by playing the job's history through a client: node fill.js CLIENT_FILE JOB

import { readFileSync } from 'node:fs';
import type { Job, Module } from './job.ts';

const [client = '', json = ''] = process.argv.slice(2);
const job: Job = JSON.parse(json);
const texts: string[] = JSON.parse(readFileSync(job.history ?? '', 'utf8'));

const { open, close }: Module = await import(client);
const send = await open(job);
for (let index = 0; index < texts.length; index += 2) {
  const answer = await send(texts[index] ?? '');
  if (answer !== texts[index + 1]) throw new Error(`message ${index} got another answer`);
}
await close?.();
console.log('{}');
