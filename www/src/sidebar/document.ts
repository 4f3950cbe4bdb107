// A conversation as a Markdown document.

import type { TranscriptEntry, TranscriptToolCall } from 'turnkeep';
import { readSaved, type Saved } from '../chat/library.js';
import { isLink } from '../markdown/dialect.js';

const SPEAKERS: Record<string, string> = { user: 'You', assistant: 'Assistant' };

export async function toMarkdownFile({ id, title }: Saved): Promise<File> {
  const blocks = [`# ${plain(title)}`];
  let last: TranscriptEntry | undefined;
  for (const entry of await readSaved(id)) {
    const speaker = SPEAKERS[entry.role];
    if (speaker && entry.role !== last?.role) blocks.push(`## ${speaker}`);
    if (speaker) last = entry;
    blocks.push(...(speaker ? message(entry) : aside(entry)));
  }
  const text = `${blocks.filter(Boolean).join('\n\n')}\n`;
  return new File([text], `${title}.md`, { type: 'text/markdown' });
}

function message({ text, media, citations, toolCalls, status, error }: TranscriptEntry): string[] {
  const sources = (citations?.sources ?? []).map(({ uri, title }, index) => {
    const link = isLink(uri) ? ` <${uri.replace(/[<>\s]/g, encodeURIComponent)}>` : '';
    return `${index + 1}. ${plain(title ?? '')}${link}`;
  });
  return [
    ...media.map(({ name, uri, mimeType }) => `*File: ${plain(name ?? uri ?? mimeType)}*`),
    closed(text.trimEnd()),
    sources.length > 0 ? `Sources:\n\n${sources.join('\n')}` : '',
    ...toolCalls.flatMap(toolCall),
    status === 'cancelled' ? '*Stopped*' : '',
    error ? `*Failed: ${plain(error.message)}*` : '',
  ];
}

function aside({ role, text }: TranscriptEntry): string[] {
  return [`*${role === 'summary' ? 'Older turns were summarised for the model' : plain(text)}*`];
}

function toolCall({ name, args, status, output }: TranscriptToolCall): string[] {
  const heading = `**Tool call: ${plain(name)}** (${status ?? 'unfinished'})`;
  return [heading, fenced(args), status ? fenced(output) : ''];
}

function fenced(value: unknown): string {
  const text = typeof value === 'string' ? value : JSON.stringify(value, null, 2);
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  return `${fence}\n${text}\n${fence}`;
}

/** An answer that was cut off in a block of code would swallow the rest of the document. */
function closed(text: string): string {
  let open: string | undefined;
  for (const [, indent, fence = '', rest] of text.matchAll(/^( *)(`{3,}|~{3,})([^`\n]*)$/gm)) {
    if (!open) open = indent + fence;
    else if (fence.startsWith(open.trim()) && !rest?.trim()) open = undefined;
  }
  return open ? `${text}\n${open}` : text;
}

function plain(text: string): string {
  return text
    .replace(/\s+/g, ' ')
    .trim()
    .replace(/[\\`*_[\]<>#$~]/g, '\\$&');
}
