import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Job, Report } from '../npm/job.ts';
import type { Client, NpmClient } from './clients.ts';
import { history, JOB, PROMPT, reply, saved } from './content.ts';
import { options } from './options.ts';
import { sample, scratch } from './process.ts';
import { serve } from './server.ts';
import { fill } from './stored.ts';

export interface Work extends Partial<Pick<Job, 'conversations' | 'turns' | 'isChat'>> {
  from: Job['from'];
  /** How many events each measured reply has. */
  events: number;
  gapMs?: number;
  /** How many messages the conversation opens with. */
  messages?: number;
}

/** Gives the function that takes one sample, which fails unless all the work was done. */
export function conversation(client: Client, work: Work, filled?: string): () => Promise<Report> {
  const { from, gapMs = 0, conversations = 1, turns = 1, isChat = false } = work;
  const warmUp = from === 'import' ? undefined : reply(10, isChat);
  const answer = reply(work.events, isChat);
  const messages = history(work.messages ?? 0);
  const file = messages.length && !filled ? write(client, messages) : undefined;
  const before = warmUp && from === 'turn' ? [...messages, PROMPT, warmUp.text] : messages;

  const texts = Array(conversations * turns).fill(answer.text);
  const requests = texts.map((_, index) => {
    const earlier = Array(Math.floor(index / conversations)).fill([PROMPT, answer.text]);
    return [...before, ...earlier.flat(), PROMPT];
  });

  return async () => {
    const server = await serve({ warmUp, reply: answer, gapMs, together: conversations });
    const { url } = server;
    const job: Job = { ...JOB, url, isChat, history: file, conversations, turns, from };
    if (filled) {
      job.store = mkdtempSync(`${filled}-copy-`);
      cpSync(filled, job.store, { recursive: true });
      // Otherwise the client's first sync would pay for flushing the copy.
      execFileSync('sync', readdirSync(job.store), { cwd: job.store });
    }
    const command = [...options.under, ...client.command, JSON.stringify(job)];
    const report = await sample(command).finally(server.close);
    if (!isDeepStrictEqual(report.texts, texts)) {
      throw new Error(`${client.name} did not deliver the text that was served`);
    }
    if (!isDeepStrictEqual(server.requests(), requests)) {
      throw new Error(`${client.name} did not send the whole history, once a turn`);
    }
    return { ...report, texts: [] };
  };
}

/** As `conversation`, with the history in the client's store, of which each sample gets a copy. */
export async function storedConversation(client: NpmClient, work: Work) {
  const folder = mkdtempSync(join(scratch, `${client.name}-store-`));
  await fill(client, folder, history(work.messages ?? 0));
  return conversation(client, work, folder);
}

function write({ name }: Client, messages: string[]): string {
  const file = join(scratch, `${name}-${messages.length}`);
  writeFileSync(file, name === 'turnkeep' ? saved(messages) : JSON.stringify(messages));
  return file;
}
