import type { ErrorInfo, ErrorKind } from 'turnkeep';

/** The library's message says what happened. These say what to do about it on this page. */
const ADVICE: Partial<Record<ErrorKind, string>> = {
  auth: 'Check the API key in Settings.',
  model: 'Choose another model in Settings.',
  quota: 'Come back later, or choose another model or key in Settings.',
  rate_limit: 'Wait a moment, then send your message again.',
  server: 'Wait a moment, then send your message again.',
  network: 'Check your connection, and the base URL in Settings.',
  context_too_large: 'Start a new conversation.',
  corrupt: 'Start a new conversation.',
  interrupted: 'Send a message to go on.',
};

export function advice(error: ErrorInfo): string | undefined {
  return ADVICE[error.kind];
}

/** The library's message as a sentence. */
export function sentence({ message }: ErrorInfo): string {
  return message.replace(/^./, (first) => first.toUpperCase()).replace(/[^.!?]$/, '$&.');
}
