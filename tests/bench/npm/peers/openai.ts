import OpenAI from 'openai';
import { type Open, tool } from '../job.ts';

export const open: Open = async ({ url, model }) => {
  const { completions } = new OpenAI({ apiKey: 'key', baseURL: url }).chat;
  const tools: OpenAI.ChatCompletionTool[] = [{ type: 'function', function: tool }];
  const messages: OpenAI.ChatCompletionMessageParam[] = [];
  return async (prompt) => {
    messages.push({ role: 'user', content: prompt });
    let text = '';
    for await (const chunk of await completions.create({ model, tools, messages, stream: true })) {
      text += chunk.choices[0]?.delta.content ?? '';
    }
    messages.push({ role: 'assistant', content: text });
    return text;
  };
};
