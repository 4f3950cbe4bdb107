// A transcript, as the messages of the AI SDK. One assistant message holds all that answers one of
// the user's: its replies and tools, and the turns that answer its questions or resume it.

import type {
  Citations,
  Media,
  PendingQuestion,
  ToolStatus,
  TranscriptEntry,
  TranscriptToolCall,
  TurnStatus,
} from '../generated/types.js';

/** The `metadata` of an assistant's message. */
export interface UIMetadata {
  /** The latest turn that adds to the message. */
  turn: number;
  /** How that turn ended, if it has. */
  status: TurnStatus | 'running';
  /** The latest turn that has been shown in full. The next message takes it back to the server. */
  after?: number;
}

/** A message as `useChat` takes it. */
export interface UIMessage {
  /** A user's message keeps the id that it was sent with. */
  id: string;
  /** Who speaks. */
  role: 'user' | 'assistant';
  /** Text, reasoning, files, sources and tool calls, in order. */
  parts: UIPart[];
  /** On an assistant's message. */
  metadata?: UIMetadata;
}

/** A part of a message, or a chunk of the stream that builds one. */
export type UIPart = { type: string; [field: string]: unknown };

/**
 * The messages of a transcript, for the `messages` option of `useChat`, whose type `Message` is.
 * They hold no error text, ruling, trigger or summary.
 */
export function toUIMessages<Message = UIMessage>(
  transcript: readonly TranscriptEntry[],
): Message[] {
  const messages: UIMessage[] = [];
  let prompts = 0;
  for (const entry of transcript) {
    if (entry.role === 'user') {
      const text = entry.text ? [{ type: 'text', text: entry.text }] : [];
      const parts = [...entry.media.map(file), ...text];
      messages.push({ id: idOf(entry, prompts++), role: 'user', parts });
    }
    if (entry.role !== 'assistant') continue;
    let message = messages.at(-1);
    if (message?.role !== 'assistant') {
      message = { id: replyId(message?.id), role: 'assistant', parts: [] };
      messages.push(message);
    }
    const { turn, status = 'running' } = entry;
    message.parts.push(...step(partsOf(entry)));
    message.metadata = { ...message.metadata, turn, status, ...(entry.status && { after: turn }) };
  }
  // `useChat` posts an approval only from the last step of the last message.
  const questions = transcript.flatMap(({ toolCalls }) => toolCalls.filter(asksUser));
  messages.findLast(({ role }) => role === 'assistant')?.parts.push(...step(questions.map(tool)));
  return messages as Message[];
}

/**
 * @internal The id of a user's message. A message that has none is named by its place among the
 * user's messages, which an edit does not change.
 */
export function idOf({ id }: TranscriptEntry, place: number): string {
  return id ?? `message-${place + 1}`;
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

/** @internal The sources as parts, with the search suggestions that Google's terms require. */
export function sources(citations: Citations | undefined): UIPart[] {
  const { sources = [], searchSuggestions: data } = citations ?? {};
  const links = sources.flatMap(({ uri, title }): UIPart[] =>
    uri ? [{ type: 'source-url', sourceId: uri, url: uri, ...(title && { title }) }] : [],
  );
  return data ? [...links, { type: 'data-search-suggestions', data }] : links;
}

/**
 * @internal What the client is told of a question. Its `reason` is left out, since that may quote
 * the judge or the judge's server.
 */
export function about({ title, approver }: Pick<PendingQuestion, 'title' | 'approver'>): object {
  return { ...(title && { title }), ...(approver && { toolMetadata: { waitsFor: approver } }) };
}

/** @internal What a tool throws may tell of the server, so the browser gets only how it ended. */
export function toolError(status: ToolStatus): string {
  if (status === 'unknown') return 'The tool may or may not have taken effect.';
  return status === 'cancelled' ? 'The tool was stopped.' : 'The tool failed.';
}

/** @internal Whether the user can answer a question about this call. */
export function asksUser({ pending }: Pick<TranscriptToolCall, 'pending'>): boolean {
  return pending !== undefined && !pending.approver && !hasLapsed(pending);
}

/** @internal A question that has lapsed gets its refusal only in the next turn. */
export function statusOf({ status, pending }: TranscriptToolCall): ToolStatus | undefined {
  return pending && hasLapsed(pending) ? 'refused' : status;
}

function hasLapsed({ expiresAt }: PendingQuestion): boolean {
  return expiresAt <= Date.now();
}

function step(parts: UIPart[]): UIPart[] {
  return parts.length > 0 ? [{ type: 'step-start' }, ...parts] : [];
}

function partsOf({ thought, text, media, citations, toolCalls }: TranscriptEntry): UIPart[] {
  return [
    ...(thought ? [{ type: 'reasoning', text: thought, state: 'done' }] : []),
    ...(text ? [{ type: 'text', text, state: 'done' }] : []),
    ...media.filter((item) => !item.thought).map(file),
    ...sources(citations),
    ...toolCalls.filter((call) => !asksUser(call)).map(tool),
  ];
}

function tool(call: TranscriptToolCall): UIPart {
  const [{ id, name, args, output, pending = {} }, status] = [call, statusOf(call)];
  const named = { type: `tool-${name}`, toolCallId: id, input: args, providerExecuted: true };
  const part = { ...named, ...about(pending) };
  if (status === 'ok') return { ...part, state: 'output-available', output };
  if (status === 'refused') {
    return { ...part, state: 'output-denied', approval: { id, approved: false } };
  }
  if (status) return { ...part, state: 'output-error', errorText: toolError(status) };
  if (asksUser(call)) return { ...part, state: 'approval-requested', approval: { id } };
  return { ...part, state: 'input-available' };
}
