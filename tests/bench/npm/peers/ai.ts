import { createGoogleGenerativeAI } from '@ai-sdk/google';
import type { Open } from '../job.ts';
import { converse } from './ai-text.ts';

export const open: Open = async ({ url, model }, history) =>
  converse(createGoogleGenerativeAI({ apiKey: 'key', baseURL: `${url}/v1beta` })(model), history);
