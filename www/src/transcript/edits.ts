// Finds the change to a file or a note in a call's arguments.

import { createContext } from 'preact';
import { useContext, useMemo } from 'preact/hooks';
import type { TranscriptEntry } from 'turnkeep';
import type { Change } from './diff.js';

/** Gives the conversation's entries. The function stays the same, so that streaming redraws no card. */
export const Entries = createContext<() => readonly TranscriptEntry[]>(() => []);

interface Call {
  id?: string;
  name: string;
  args: unknown;
}

interface Edit {
  diffs: Change[];
  /** The arguments that the diffs stand for. */
  keys: string[];
}

const NONE: Edit = { diffs: [], keys: [] };

export function useEdit(call: Call | undefined): Edit {
  const entries = useContext(Entries);
  return useMemo(() => {
    if (call?.name === 'write_note') return ofNote(call, entries());
    return call?.name.startsWith('acp:') ? ofAgent(Object(call.args)) : NONE;
  }, [call, entries]);
}

function ofNote({ id, args }: Call, entries: readonly TranscriptEntry[]): Edit {
  const { name, text } = Object(args);
  if (typeof name !== 'string' || typeof text !== 'string') return NONE;
  const writes = entries
    .flatMap(({ toolCalls }) => toolCalls)
    .filter((call) => call.name === 'write_note');
  const earlier = writes.slice(
    0,
    Math.max(
      0,
      writes.findLastIndex((call) => call.id === id),
    ),
  );
  const last = earlier.findLast((call) => call.status === 'ok' && Object(call.args).name === name);
  const oldText = Object(last?.args).text;
  const diff: Change = { path: name, oldText, newText: text, extent: last ? undefined : 'written' };
  return { diffs: [diff], keys: ['name', 'text'] };
}

/** An agent gives either diffs, or the input of its own tool, which each spells in its own way. */
function ofAgent(args: Record<string, unknown>): Edit {
  const { diffs } = args;
  if (Array.isArray(diffs) && diffs.length > 0 && diffs.every(isDiff)) {
    return { diffs, keys: ['diffs', 'locations', 'title'] };
  }
  const find = (...names: string[]) => names.find((name) => typeof args[name] === 'string');
  const path = find('file_path', 'filePath');
  const old = find('old_string', 'oldString');
  const fresh = old ? find('new_string', 'newString') : find('content');
  if (!path || !fresh) return NONE;
  const texts = { path: args[path], oldText: old && args[old], newText: args[fresh] };
  const diff = { ...texts, extent: old ? 'passage' : 'written' } as Change;
  return { diffs: [diff], keys: old ? [path, old, fresh] : [path, fresh] };
}

function isDiff(value: unknown): value is Change {
  const { path, oldText, newText } = Object(value);
  return [path, oldText ?? '', newText].every((text) => typeof text === 'string');
}
