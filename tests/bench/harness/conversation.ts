import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import type { Job, Report } from '../npm/job.ts';
import type { Client } from './clients.ts';
import { history, MODEL, PROMPT, reply, saved } from './content.ts';
import { options } from './options.ts';
import { sample, scratch } from './process.ts';
import { serve } from './server.ts';

export interface Work extends Partial<Pick<Job, 'conversations' | 'turns' | 'isChat'>> {
  from: Job['from'];
  /** In each measured reply. */
  events: number;
  gapMs?: number;
  /** In the history that the conversation opens with. */
  messages?: number;
}

/** Gives the function that takes one sample, which fails unless all the work was done. */
export function conversation(client: Client, work: Work): () => Promise<Report> {
  const { from, gapMs = 0, conversations = 1, turns = 1, isChat = false } = work;
  const warmUp = from === 'import' ? undefined : reply(10, isChat);
  const answer = reply(work.events, isChat);
  const messages = history(work.messages ?? 0);
  const file = messages.length ? write(client, messages) : undefined;
  const before = warmUp && from === 'turn' ? [...messages, PROMPT, warmUp.text] : messages;

  const texts = Array(conversations * turns).fill(answer.text);
  const requests = texts.map((_, index) => {
    const earlier = Array(Math.floor(index / conversations)).fill([PROMPT, answer.text]);
    return [...before, ...earlier.flat(), PROMPT];
  });

  return async () => {
    const server = await serve({ warmUp, reply: answer, gapMs, together: conversations });
    const { url } = server;
    const job: Job = {
      url,
      isChat,
      model: MODEL,
      prompt: PROMPT,
      history: file,
      conversations,
      turns,
      from,
    };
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

function write({ name }: Client, messages: string[]): string {
  const file = join(scratch, `${name}-${messages.length}`);
  writeFileSync(file, name === 'turnkeep' ? saved(messages) : JSON.stringify(messages));
  return file;
}
