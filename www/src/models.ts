// Which models a provider has.

import type { ProviderKind } from 'turnkeep';
import { PROVIDERS } from './providers.js';
import type { Settings } from './settings.js';

const PATIENCE_MS = 15_000;
/** Lists of OpenAI's kind do not say what a model is for. */
const NOT_FOR_CHAT = /embed|whisper|tts|dall-e|moderation|transcribe|rerank/;

/** The models that the provider listed, or else the well-known ones. */
export function modelsOf(provider: ProviderKind, { models, baseUrl }: Settings): string[] {
  if (models) return models.split('\n');
  // Many other servers speak Anthropic's protocol.
  return provider === 'anthropic' && baseUrl ? [] : PROVIDERS[provider].models;
}

/** Asks the provider. The message of an error is for the visitor. */
export async function listModels(provider: ProviderKind, settings: Settings): Promise<string[]> {
  const { url, headers } = listing(provider, settings);
  const signal = AbortSignal.timeout(PATIENCE_MS);
  // The key must not follow a redirect.
  const response = await fetch(url, { headers, signal, redirect: 'error' }).catch(() => {
    throw new Error(`${new URL(url).host} cannot be reached, or does not let this page ask.`);
  });
  if ([400, 401, 403].includes(response.status)) {
    throw new Error(`The server answered ${response.status}. Check the API key.`);
  }
  const { data, models } = Object(await response.json().catch(() => undefined));
  const listed: unknown = data ?? models;
  const names = (Array.isArray(listed) ? listed : [])
    .map(Object)
    .filter((model) => model.supportedGenerationMethods?.includes?.('generateContent') ?? true)
    .map(({ id, name }) => String(id ?? name ?? '').replace(/^models\//, ''))
    .filter((name) => name && !NOT_FOR_CHAT.test(name));
  if (names.length === 0)
    throw new Error('The server lists no models. Check the base URL, or type a name.');
  return [...new Set(names)].sort();
}

function listing(provider: ProviderKind, { baseUrl, apiKey }: Settings) {
  const base = (baseUrl ?? PROVIDERS[provider].baseUrl).replace(
    /(\/chat\/completions|\/messages)?\/*$/,
    '',
  );
  const root = base.replace(/\/v1(beta)?$/, '');
  const key = (name: string, scheme = ''): Record<string, string> =>
    apiKey ? { [name]: scheme + apiKey } : {};
  switch (provider) {
    case 'gemini':
      return { url: `${root}/v1beta/models?pageSize=1000`, headers: key('x-goog-api-key') };
    case 'anthropic': {
      const fixed = {
        'anthropic-version': '2023-06-01',
        'anthropic-dangerous-direct-browser-access': 'true',
      };
      return { url: `${root}/v1/models?limit=1000`, headers: { ...fixed, ...key('x-api-key') } };
    }
    default:
      return {
        url: `${provider === 'ollama' ? `${root}/v1` : base}/models`,
        headers: key('authorization', 'Bearer '),
      };
  }
}
