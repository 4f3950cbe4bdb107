import { type Chat, openChat } from 'turnkeep';
import { type Job, type Open, type Send, tool } from './job.ts';

export const open: Open = async (job, history) =>
  sender(await openChat({ ...optionsOf(job), ...(history && { history }) }));

export function optionsOf(job: Job) {
  const { name, ...declaration } = tool;
  return {
    apiKey: 'key',
    provider: job.isChat ? 'openai-compatible' : 'gemini',
    baseUrl: job.url,
    model: job.model,
    compaction: false,
    tools: { [name]: { ...declaration, run: () => 'Booked' } },
  } as const;
}

export function sender(chat: Chat): Send {
  return async (prompt) => {
    let text = '';
    for await (const piece of chat.send(prompt).text) text += piece;
    return text;
  };
}
