import type { ChatOptions, Tool } from 'turnkeep';
import { server, token } from '../served/server.js';
import { DEFAULT_MODEL, type Settings } from '../settings.js';
import { noteTools } from './notes.js';

const currentTime: Tool = {
  description: "The current date and time, in the user's own time zone unless another is named",
  parameters: {
    type: 'object',
    properties: { timeZone: { type: 'string', description: 'An IANA name, such as Asia/Tokyo' } },
  },
  readOnly: true,
  run({ timeZone }) {
    const format = new Intl.DateTimeFormat('en-GB', {
      dateStyle: 'full',
      timeStyle: 'short',
      timeZone: typeof timeZone === 'string' ? timeZone : undefined,
    });
    return { time: format.format(), timeZone: format.resolvedOptions().timeZone };
  },
};

/** Gemini, with the visitor's own key or base URL, or else through the server's proxy. */
export function assistant({ search, ...access }: Settings): ChatOptions {
  const isProxied = server?.isProxy && !access.apiKey && !access.baseUrl;
  return {
    ...access,
    model: access.model ?? DEFAULT_MODEL,
    ...(isProxied && { baseUrl: location.origin, credentials: () => ({ bearer: token() }) }),
    system: 'You are a helpful assistant. Your answers are shown as Markdown.',
    includeThoughts: true,
    builtinTools: search ? ['search'] : [],
    tools: { current_time: currentTime, ...noteTools },
  };
}
