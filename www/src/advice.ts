import { type ErrorInfo, type ErrorKind, TurnkeepError } from 'turnkeep';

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

export function advice(error: ErrorInfo): string | undefined {
  return ADVICE[error.kind];
}

/** The library's words as a sentence. */
export function sentence(words: string): string {
  return words.replace(/^./, (first) => first.toUpperCase()).replace(/[^.!?]$/, '$&.');
}

export function explain(error: ErrorInfo): string {
  return `${sentence(error.message)} ${advice(error) ?? ''}`.trim();
}

export function toProblem(error: unknown): ErrorInfo {
  return error instanceof TurnkeepError ? error : { kind: 'internal', message: String(error) };
}
