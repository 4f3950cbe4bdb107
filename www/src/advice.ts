import { type ErrorInfo, type ErrorKind, TurnkeepError } from 'turnkeep';
import { isBridged } from './address.js';
import { server } from './served/server.js';

/** The library's message says what happened. These say what to do about it on this page. */
const ADVICE: Partial<Record<ErrorKind, string>> = {
  auth: 'Check the API key in Settings.',
  config: 'Check Settings.',
  model: 'Choose another model in Settings.',
  quota: 'Come back later, or choose another model or key in Settings.',
  rate_limit: 'Wait a moment, then retry.',
  server: 'Wait a moment, then retry.',
  timeout: 'Check your connection, then retry.',
  network: 'Check your connection, and the base URL in Settings.',
  bad_reply: 'Retry, or choose another model.',
  rejected: 'Edit the message, or send it without its attachments.',
  blocked: 'Edit the message and send it again.',
  truncated: 'Ask for the rest.',
  limit: 'Send less at a time.',
  context_too_large: 'Compact the context, or start a new conversation.',
  corrupt: 'Use another copy, or start a new conversation.',
  newer_format: 'Open it in a newer version of this page.',
  store: 'Free some disk space, and let this site store data.',
  conflict: 'Reload the page.',
  in_use: 'Close the other tab that has it open.',
  busy: 'Stop the answer first.',
  interrupted: 'Send a message to go on.',
};

const BEHIND_PROXY: typeof ADVICE = {
  ...ADVICE,
  auth: 'Check GEMINI_API_KEY where turnkeep serve runs, or the key in Settings if you gave one.',
  network: 'Check that turnkeep serve is running, and any base URL in Settings.',
};

/** Settings do not reach an agent, and most of its errors bring their own advice. */
const WITH_AGENT: typeof ADVICE = {
  auth: 'Keys such as GEMINI_API_KEY come from the environment of turnkeep serve.',
  model: 'Give turnkeep serve another --model.',
  process: 'A new message starts it again.',
  rate_limit: 'Wait a moment, then send it again.',
  server: 'Wait a moment, then send it again.',
  interrupted: ADVICE.interrupted,
  truncated: ADVICE.truncated,
};

export function advice({ kind }: ErrorInfo): string | undefined {
  if (isBridged(location.hash.slice(1))) return WITH_AGENT[kind];
  return (server?.isProxy ? BEHIND_PROXY : ADVICE)[kind];
}

/** The library's words as a sentence. */
export function sentence(words: string): string {
  return words.replace(/^(?!turnkeep)./, (first) => first.toUpperCase()).replace(/[^.!?]$/, '$&.');
}

export function explain(error: ErrorInfo): string {
  return `${sentence(error.message)} ${advice(error) ?? ''}`.trim();
}

export function toProblem(error: unknown): ErrorInfo {
  return error instanceof TurnkeepError ? error : { kind: 'internal', message: String(error) };
}
