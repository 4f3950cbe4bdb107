// The library ends a message with advice for a programmer: "the cause; do this". Here an error gets
// one piece of advice, and one that can be followed on this page.

import { type ErrorInfo, type ErrorKind, TurnkeepError } from 'turnkeep';
import { isBridged } from './address.js';
import { answerer } from './chat/assistant.js';
import { PROVIDERS } from './providers.js';
import { currentSettings } from './settings.js';

const ADVISED =
  /^(.*); ((?:add|ask|attach|change|check|choose|close|copy|correct|get|give|leave|let|name|open|raise|rephrase|rewind|save|send|set|start|take|to retry|try|turn on|update|upgrade|use|wait)\b[^;]*)$/s;
/** The proxy's 401 for an old token. The library takes it for the API's, and advises on the key. */
const OLD_TOKEN = /(the token is missing or out of date); (open the link[^;]*)/;

/** What to do about the key, the model and the address, which depends on where they are set. */
interface Remedies {
  key: string;
  model: string;
  address: string;
}

export function explain({ kind, message }: ErrorInfo): { cause: string; remedy?: string } {
  const [, cause = message, own] = OLD_TOKEN.exec(message) ?? ADVISED.exec(message) ?? [];
  const isAgent = isBridged(location.hash.slice(1));
  const remedies = isAgent ? WITH_AGENT : inTab();
  const forStore = isAgent ? undefined : STORE[kind];
  if (isAgent && kind === 'auth' && own)
    return { cause, remedy: `Where turnkeep serve runs, ${own}` };
  if (forStore || !own) return { cause, remedy: forStore ?? byKind(remedies, isAgent)[kind] };
  return {
    cause,
    remedy: reworded(remedies, isAgent).find(([words]) => words.test(own))?.[1] ?? own,
  };
}

/** The page's settings do not reach an agent, so its remedies are on the server. */
const WITH_AGENT: Remedies = {
  key: 'Give the agent its key in the environment of turnkeep serve, or log in with it in a terminal.',
  model: 'Give turnkeep serve another --model.',
  address: 'Check the network and the base URL where turnkeep serve runs.',
};

function inTab(): Remedies {
  const { provider, isProxied } = answerer(currentSettings.get());
  const { keyPage, keyVariable } = PROVIDERS[provider];
  const model = 'Choose another model in Settings.';
  if (isProxied) {
    return {
      key: `Check the key${keyVariable ? `, such as ${keyVariable},` : ''} where turnkeep serve runs, or give your own in Settings.`,
      model,
      address: 'Check that turnkeep serve is running, and any base URL that it was given.',
    };
  }
  return {
    key: `Check the API key in Settings.${keyPage ? ` You can get one at ${keyPage.url}` : ''}`,
    model,
    address:
      provider === 'ollama'
        ? 'Check that Ollama is running, that OLLAMA_ORIGINS admits this page, and the base URL in Settings.'
        : 'Check your connection, and the base URL in Settings.',
  };
}

/**
 * What to say in place of the library's advice. Advice that matches no pattern is shown as it is.
 */
function reworded({ key, model, address }: Remedies, isAgent: boolean): [RegExp, string][] {
  const ifInTab = (here: string, otherwise: string) => (isAgent ? otherwise : here);
  return [
    [/^check the key|^get a key|^copy it again|API key|express key/, key],
    [/gemini-flash-latest|model's name|^name one|the tools and|tool's schema|cap on output/, model],
    [
      /model that can call tools/,
      ifInTab('Choose a model that can call tools in Settings.', model),
    ],
    [/ends in \/v1/, ifInTab('Check the base URL in Settings. It often ends in /v1.', address)],
    [/^(check|correct) .*base URL|^use headers/, address],
    [/by URI|less media/, 'Send fewer or smaller attachments.'],
    [/^rewind or clear/, ifInTab('Edit an earlier message, or start a new conversation.', NEW)],
    [/compact or clear/, COMPACT],
    [
      /level, or none/,
      ifInTab(
        'Choose another thinking level under the message box.',
        'Give turnkeep serve another --thinking.',
      ),
    ],
    [
      /the search tool/,
      ifInTab('Turn on billing, or turn off Google Search in Settings.', 'Turn on billing.'),
    ],
    [
      /^use a proxy/,
      'Open this page through turnkeep serve, which calls from outside the browser.',
    ],
    [
      /another type of file/,
      ifInTab(
        'Edit the message to remove what is named, or choose another provider in Settings.',
        'Use another type of file.',
      ),
    ],
    [/^start (the agent|it) again/, 'Send a message to start it again.'],
    [/^check that the \.wasm/, 'Check your connection, then reload the page.'],
    [/^take one from the transcript/, 'Reload the page.'],
  ];
}

const NEW = 'Start a new conversation.';
const COMPACT = 'Send less, or compact or clear the conversation under Context.';

/** For a message that brings no advice. */
function byKind(remedies: Remedies, isAgent: boolean): Partial<Record<ErrorKind, string>> {
  const wait = `Wait a moment, then ${isAgent ? 'send it again' : 'retry'}.`;
  const always = { auth: remedies.key, model: remedies.model, rate_limit: wait, server: wait };
  if (isAgent) return { ...always, process: 'To retry, send a message.' };
  return {
    ...always,
    config: 'Check Settings.',
    quota: 'Come back later, or choose another model or key in Settings.',
    timeout: 'Check your connection, then retry.',
    network: remedies.address,
    bad_reply: 'If it keeps happening, choose another model in Settings.',
    rejected: 'Edit the message, or send it without its attachments.',
    context_too_large: COMPACT,
  };
}

/** The advice for errors of the store, which the library cannot know to be a browser's. */
const STORE: Partial<Record<ErrorKind, string>> = {
  corrupt: 'Use another copy, or start a new conversation.',
  newer_format: 'Open it in a newer version of this page.',
  store: 'Free some disk space, and let this site store data.',
  conflict: 'Reload the page.',
  in_use: 'Close the other tab that has it open.',
};

export function toProblem(error: unknown): ErrorInfo {
  return error instanceof TurnkeepError ? error : { kind: 'internal', message: String(error) };
}
