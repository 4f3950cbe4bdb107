// A transcript, as the messages of the AI SDK. One assistant message holds all that answers one of
// the user's: its replies and tools, and the turns that answer its questions or resume it.

import type {
  Citations,
  ErrorInfo,
  Media,
  ToolStatus,
  TranscriptEntry,
  TranscriptToolCall,
  TurnStatus,
} from '../generated/types.js';

/** A message as `useChat` takes it. */
export interface UIMessage {
  /** A user's message keeps the id that it was sent with. */
  id: string;
  /** Who speaks. */
  role: 'user' | 'assistant';
  /** Text, reasoning, files, sources and tool calls, in order. */
  parts: UIPart[];
  /** On an assistant's message: its latest `turn`, and once that is over, its `status` and `after`. */
  metadata?: { turn: number; after?: number; status?: TurnStatus };
}

/** A part of a message, or a chunk of the stream that builds one. */
export type UIPart = { type: string; [field: string]: unknown };

/** The messages of a transcript. They hold no error text, ruling or summary. */
export function toUIMessages(transcript: readonly TranscriptEntry[]): UIMessage[] {
  const messages: UIMessage[] = [];
  for (const entry of transcript) {
    if (entry.role === 'user') {
      const text = entry.text ? [{ type: 'text', text: entry.text }] : [];
      messages.push({ id: idOf(entry), role: 'user', parts: [...entry.media.map(file), ...text] });
    }
    if (entry.role !== 'assistant') continue;
    let message = messages.at(-1);
    if (message?.role !== 'assistant') {
      message = { id: replyId(message?.id), role: 'assistant', parts: [] };
      messages.push(message);
    }
    const { turn, status } = entry;
    message.parts.push(...partsOf(entry));
    message.metadata = status ? { turn, after: turn, status } : { ...message.metadata, turn };
  }
  return messages;
}

/** @internal */
export function idOf({ id, turn }: TranscriptEntry): string {
  return id ?? `turn-${turn}`;
}

/** @internal The id of the message that answers the user's message `id`. */
export function replyId(id = 'start'): string {
  return `${id}-reply`;
}

/** @internal */
export function file({ mimeType, data, uri, name }: Media): UIPart {
  const url = uri ?? `data:${mimeType};base64,${data}`;
  return { type: 'file', mediaType: mimeType, url, ...(name && { filename: name }) };
}

/** @internal */
export function sources(citations: Citations | undefined): UIPart[] {
  return (citations?.sources ?? []).flatMap(({ uri, title }) =>
    uri ? [{ type: 'source-url', sourceId: uri, url: uri, ...(title && { title }) }] : [],
  );
}

/** @internal What a tool throws may tell of the server, so the browser gets only how it ended. */
export function toolError(status: ToolStatus): string {
  if (status === 'unknown') return 'The tool may or may not have taken effect.';
  return status === 'cancelled' ? 'The tool was stopped.' : 'The tool failed.';
}

/** @internal The same goes for what a provider says. */
export function turnError({ kind }: Pick<ErrorInfo, 'kind'>): string {
  return `The answer failed (${kind}).`;
}

function partsOf({ thought, text, media, citations, toolCalls }: TranscriptEntry): UIPart[] {
  const parts = [
    ...(thought ? [{ type: 'reasoning', text: thought, state: 'done' }] : []),
    ...(text ? [{ type: 'text', text, state: 'done' }] : []),
    ...media.filter((item) => !item.thought).map(file),
    ...sources(citations),
    ...toolCalls.map(toolPart),
  ];
  return parts.length > 0 ? [{ type: 'step-start' }, ...parts] : [];
}

function toolPart({ id, name, args, status, output, pending }: TranscriptToolCall): UIPart {
  const part = { type: `tool-${name}`, toolCallId: id, input: args, providerExecuted: true };
  const title = pending?.title && { title: pending.title };
  if (status === 'ok') return { ...part, state: 'output-available', output };
  if (status === 'refused')
    return { ...part, state: 'output-denied', approval: { id, approved: false } };
  if (status) return { ...part, state: 'output-error', errorText: toolError(status) };
  if (pending && !pending.approver)
    return { ...part, ...title, state: 'approval-requested', approval: { id } };
  const waits = pending && { toolMetadata: { waitsFor: pending.approver } };
  return { ...part, ...title, ...waits, state: 'input-available' };
}
