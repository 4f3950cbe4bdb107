import { jsonSchema, type LanguageModel, type ModelMessage, streamText } from 'ai';
import { messages, type Send, tool } from '../job.ts';

const user = (content: string): ModelMessage => ({ role: 'user', content });
const assistant = (content: string): ModelMessage => ({ role: 'assistant', content });

const { name, description, parameters } = tool;
export const tools = {
  [name]: { description, inputSchema: jsonSchema(parameters), execute: () => 'Booked' },
};

export function converse(model: LanguageModel, history: Uint8Array | undefined): Send {
  const log = messages(history, user, assistant);
  return async (prompt) => {
    log.push(user(prompt));
    let text = '';
    for await (const piece of streamText({ model, tools, messages: log }).textStream) text += piece;
    log.push(assistant(text));
    return text;
  };
}
