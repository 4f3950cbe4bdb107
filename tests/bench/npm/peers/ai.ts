import { createGoogleGenerativeAI } from '@ai-sdk/google';
import { jsonSchema, type ModelMessage, streamText } from 'ai';
import { messages, type Open, tool } from '../job.ts';

const user = (content: string): ModelMessage => ({ role: 'user', content });
const assistant = (content: string): ModelMessage => ({ role: 'assistant', content });

export const open: Open = async (job, history) => {
  const model = createGoogleGenerativeAI({ apiKey: 'key', baseURL: `${job.url}/v1beta` })(
    job.model,
  );
  const { name, description, parameters } = tool;
  const tools = {
    [name]: { description, inputSchema: jsonSchema(parameters), execute: () => 'Booked' },
  };
  const log = messages(history, user, assistant);
  return async (prompt) => {
    log.push(user(prompt));
    let text = '';
    for await (const piece of streamText({ model, tools, messages: log }).textStream) text += piece;
    log.push(assistant(text));
    return text;
  };
};
