import { openChat } from 'turnkeep';
import { type Open, tool } from './job.ts';

export const open: Open = async (job, history) => {
  const { name, ...declaration } = tool;
  const chat = await openChat({
    apiKey: 'key',
    provider: job.isChat ? 'openai-compatible' : 'gemini',
    baseUrl: job.url,
    model: job.model,
    compaction: false,
    tools: { [name]: { ...declaration, run: () => 'Booked' } },
    ...(history && { history }),
  });
  return async (prompt) => {
    let text = '';
    for await (const piece of chat.send(prompt).text) text += piece;
    return text;
  };
};
