import { createGoogleGenerativeAI } from '@ai-sdk/google';
import {
  convertToModelMessages,
  createUIMessageStreamResponse,
  streamText,
  toUIMessageStream,
} from 'ai';
import type { Route } from '../job.ts';
import { tools } from './ai-text.ts';

export const route: Route = (job) => {
  const model = createGoogleGenerativeAI({ apiKey: 'key', baseURL: `${job.url}/v1beta` })(
    job.model,
  );
  return async (request) => {
    const messages = await convertToModelMessages((await request.json()).messages);
    const { stream } = streamText({ model, tools, messages });
    return createUIMessageStreamResponse({ stream: toUIMessageStream({ stream }) });
  };
};
