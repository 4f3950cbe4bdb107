import type { ProviderKind } from 'turnkeep';

interface Provider {
  name: string;
  /** Shown in the empty fields. */
  model: string;
  baseUrl: string;
  /** Offered until the provider has been asked for its own list. */
  models: string[];
  /** Where `turnkeep serve` finds its key. */
  keyVariable?: string;
  /** What to know about its key. */
  note: string;
  keyPage?: { name: string; url: string };
}

export const DEFAULT_MODEL = 'gemini-flash-latest';

export const PROVIDERS: Record<ProviderKind, Provider> = {
  gemini: {
    name: 'Gemini',
    model: DEFAULT_MODEL,
    models: [DEFAULT_MODEL, 'gemini-flash-lite-latest', 'gemini-pro-latest'],
    keyVariable: 'GEMINI_API_KEY',
    baseUrl: 'https://generativelanguage.googleapis.com',
    note: 'It goes only to Google, or to the base URL below.',
    keyPage: { name: 'Google AI Studio', url: 'https://aistudio.google.com/apikey' },
  },
  vertex: {
    name: 'Vertex AI',
    model: 'Such as gemini-2.5-flash',
    models: [],
    keyVariable: 'GOOGLE_VERTEX_API_KEY',
    baseUrl: 'https://aiplatform.googleapis.com',
    note: 'Give an express key. It goes only to Google, or to the base URL below.',
  },
  anthropic: {
    name: 'Anthropic',
    model: 'Such as claude-haiku-4-5',
    models: ['claude-haiku-5-5', 'claude-sonnet-5-6', 'claude-opus-5-6'],
    keyVariable: 'ANTHROPIC_API_KEY',
    baseUrl: 'https://api.anthropic.com',
    note: 'It goes only to Anthropic, or to the base URL below.',
    keyPage: { name: 'the Claude Console', url: 'https://console.anthropic.com/settings/keys' },
  },
  'openai-compatible': {
    name: 'OpenAI-compatible',
    model: 'As the server names it',
    models: [],
    keyVariable: 'OPENAI_API_KEY',
    baseUrl: 'Such as https://api.openai.com/v1',
    note: 'It goes only to the base URL below. A server of your own may need none.',
  },
  ollama: {
    name: 'Ollama',
    model: 'One that ollama list shows',
    models: [],
    baseUrl: 'http://127.0.0.1:11434/v1',
    note: 'Ollama needs none. Unless this page is on localhost, add its address to OLLAMA_ORIGINS.',
  },
};

export function providerOf(name: string | undefined): ProviderKind {
  return name && Object.hasOwn(PROVIDERS, name) ? (name as ProviderKind) : 'gemini';
}
