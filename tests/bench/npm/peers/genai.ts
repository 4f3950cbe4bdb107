import { type CallableTool, GoogleGenAI } from '@google/genai';
import { messages, type Open, tool } from '../job.ts';

const { name, description, parameters } = tool;
const book: CallableTool = {
  tool: async () => ({
    functionDeclarations: [{ name, description, parametersJsonSchema: parameters }],
  }),
  callTool: async () => [{ functionResponse: { name, response: { output: 'Booked' } } }],
};

export const open: Open = async (job, history) => {
  const chat = new GoogleGenAI({ apiKey: 'key', httpOptions: { baseUrl: job.url } }).chats.create({
    model: job.model,
    config: { tools: [book] },
    history: messages(
      history,
      (text) => ({ role: 'user', parts: [{ text }] }),
      (text) => ({ role: 'model', parts: [{ text }] }),
    ),
  });
  return async (message) => {
    let text = '';
    for await (const chunk of await chat.sendMessageStream({ message })) text += chunk.text ?? '';
    return text;
  };
};
