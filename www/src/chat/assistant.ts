import type { ChatOptions, Tool } from 'turnkeep';
import { DEFAULT_MODEL, providerOf } from '../providers.js';
import { server, token } from '../served/server.js';
import { DEFAULT_SYSTEM, type Settings } from '../settings.js';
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

/** Who answers: the server's proxy, unless the visitor has chosen something else. */
export function answerer({ apiKey, baseUrl, ...settings }: Settings) {
  const unnamed = apiKey || baseUrl ? undefined : server?.proxied?.provider;
  const provider = providerOf(settings.provider ?? unnamed);
  const proxied = unnamed === provider ? server?.proxied : undefined;
  // A model that was stored with no provider is one of Gemini's.
  const chosen = providerOf(settings.provider) === provider ? settings.model : undefined;
  const model = chosen ?? proxied?.model ?? (provider === 'gemini' ? DEFAULT_MODEL : undefined);
  const contextWindow = Number(settings.contextWindow) || proxied?.contextWindow || undefined;
  return { provider, model, contextWindow, isProxied: Boolean(proxied) };
}

export function assistant(settings: Settings): ChatOptions {
  const { isProxied, ...choice } = answerer(settings);
  const { apiKey, baseUrl, search } = settings;
  const isGoogle = choice.provider === 'gemini' || choice.provider === 'vertex';
  const proxy = location.origin + (choice.provider === 'openai-compatible' ? '/v1' : '');
  return {
    ...choice,
    ...(isProxied
      ? { baseUrl: proxy, credentials: () => ({ bearer: token() }) }
      : { apiKey, baseUrl }),
    system: settings.system ?? DEFAULT_SYSTEM,
    includeThoughts: isGoogle || undefined,
    builtinTools: search && isGoogle ? ['search'] : [],
    tools: { current_time: currentTime, ...noteTools },
  };
}
