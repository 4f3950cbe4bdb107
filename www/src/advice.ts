import { type ErrorInfo, type ErrorKind, TurnkeepError } from 'turnkeep';
import { isBridged } from './address.js';
import { server } from './served/server.js';

/** What to do on this page. A kind is absent if the library's own message says that already. */
const ADVICE: Partial<Record<ErrorKind, string>> = {
  auth: 'Check the API key in Settings.',
  config: 'Check Settings.',
  model: 'Choose another model in Settings.',
  quota: 'Come back later, or choose another model or key in Settings.',
  rate_limit: 'Wait a moment, then retry.',
  server: 'Wait a moment, then retry.',
  timeout: 'Check your connection, then retry.',
  network: 'Check your connection, and the base URL in Settings.',
  bad_reply: 'If it keeps happening, choose another model.',
  rejected: 'Edit the message, or send it without its attachments.',
  context_too_large: 'Compact the context, or start a new conversation.',
  corrupt: 'Use another copy, or start a new conversation.',
  newer_format: 'Open it in a newer version of this page.',
  store: 'Free some disk space, and let this site store data.',
  conflict: 'Reload the page.',
  in_use: 'Close the other tab that has it open.',
};

const BEHIND_PROXY: typeof ADVICE = {
  ...ADVICE,
  auth: 'Check the key, such as GEMINI_API_KEY, where turnkeep serve runs, or the key in Settings if you gave one.',
  network: 'Check that turnkeep serve is running, and any base URL in Settings.',
};

/** Settings do not reach an agent, and most of its errors bring their own advice. */
const WITH_AGENT: typeof ADVICE = {
  auth: 'Keys such as GEMINI_API_KEY come from the environment of turnkeep serve.',
  model: 'Give turnkeep serve another --model.',
  process: 'To retry, send a message.',
  rate_limit: 'Wait a moment, then send it again.',
  server: 'Wait a moment, then send it again.',
};

export function advice({ kind }: ErrorInfo): string | undefined {
  if (isBridged(location.hash.slice(1))) return WITH_AGENT[kind];
  return (server?.isProxy ? BEHIND_PROXY : ADVICE)[kind];
}

export function toProblem(error: unknown): ErrorInfo {
  return error instanceof TurnkeepError ? error : { kind: 'internal', message: String(error) };
}
