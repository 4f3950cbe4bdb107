// Conversations that are in a store before a sample begins.

import { createHash, randomBytes } from 'node:crypto';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Store } from 'turnkeep';
import { type Job, type Report, STORED_ID } from '../npm/job.ts';
import { type NpmClient, node } from './clients.ts';
import { JOB, replyOf, saved } from './content.ts';
import { options } from './options.ts';
import { createDatabase, withStore } from './postgres.ts';
import { sample, scratch } from './process.ts';
import { recite } from './server.ts';

const PNG_SIGNATURE = Buffer.from('89504e470d0a1a0a', 'hex');

/** Plays the conversation through `client`, so that `store` has just what that client writes. */
export async function fill(client: NpmClient, store: string, messages: string[]): Promise<void> {
  const history = join(mkdtempSync(join(scratch, 'messages-')), 'messages.json');
  writeFileSync(history, JSON.stringify(messages));
  const answers = messages.filter((_, index) => index % 2).map((text) => replyOf([text], false));
  const server = await recite(answers);
  const job: Job = { ...JOB, url: server.url, history, store };
  await sample([...node('fill', client.file, []), JSON.stringify(job)]).finally(server.close);
}

/** Gives the function that opens `count` images of 1 MB, and fails unless all came out whole. */
export async function images(client: NpmClient, count: number, where: 'files' | 'postgres') {
  const files = Array.from({ length: count }, () =>
    Buffer.concat([PNG_SIGNATURE, randomBytes(1e6)], 1e6).toString('base64'),
  );
  const digests = files.map((data) => createHash('sha1').update(data).digest('hex'));
  const messages = files.flatMap((_, index) => [`What is on picture ${index}?`, 'Noise.']);
  const bytes = Buffer.from(saved(messages, files));
  const storedBytes = bytes.length;

  const { fileStore } = await import('turnkeep/node');
  const store = where === 'files' ? mkdtempSync(join(scratch, 'images-')) : await createDatabase();
  await (where === 'files'
    ? put(fileStore(store), bytes)
    : withStore(store, (it) => put(it, bytes)));

  const command = [...options.under, ...client.command, JSON.stringify({ ...JOB, store })];
  return opener(command, digests, storedBytes);
}

/** A function of its own, so that the closure does not keep the images in memory. */
function opener(command: string[], digests: string[], storedBytes: number) {
  return async (): Promise<Report & { storedBytes: number }> => {
    const report = await sample(command);
    if (!isDeepStrictEqual(report.texts, digests)) throw new Error('the images did not open');
    return { ...report, storedBytes };
  };
}

/** Stores `bytes` a few turns at a time, as a real conversation would have. */
async function put(store: Store, bytes: Buffer): Promise<void> {
  const size = 4 << 20;
  let revision = await store.replace(STORED_ID, undefined, bytes.subarray(0, size));
  for (let start = size; start < bytes.length; start += size) {
    revision = await store.append(STORED_ID, revision, bytes.subarray(start, start + size));
  }
}
