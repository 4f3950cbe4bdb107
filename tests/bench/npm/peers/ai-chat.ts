import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import type { Open } from '../job.ts';
import { converse } from './ai-text.ts';

export const open: Open = async ({ url, model }, history) =>
  converse(createOpenAICompatible({ name: 'bench', apiKey: 'key', baseURL: url })(model), history);
