// One sample of opening a stored conversation and no more: node images.js CLIENT_FILE JOB

import { createHash } from 'node:crypto';
import type { Job, Report } from './job.ts';
import { openWindow } from './window.ts';

const [client = '', json = ''] = process.argv.slice(2);
const job: Job = JSON.parse(json);

const { openStored, close }: typeof import('./stored.ts') = await import(client);
await openStored({ ...job, id: 'warm-up' });
const closeWindow = openWindow();
const chat = await openStored(job);
const cost = closeWindow();

const files = chat.transcript().flatMap((entry) => entry.media);
const texts = files.map(({ data = '' }) => createHash('sha1').update(data).digest('hex'));
console.log(JSON.stringify({ ...cost, texts } satisfies Report));
await close();
