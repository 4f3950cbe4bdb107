// Searches the saved conversations. Their text is read when a search begins and is held only in
// memory, so there is no index to go stale or to outlive what was deleted.

import { useEffect, useMemo, useState } from 'preact/hooks';
import { readTranscript } from 'turnkeep';
import { keeperOf, type Saved } from '../chat/library.js';

/** How many histories are read at once. One with attachments may be large. */
const READERS = 4;
/** How often the results are brought up to date while the reading goes on. */
const REFRESH_MS = 200;
const [BEFORE, AFTER] = [24, 100];

export interface Found extends Saved {
  /** The first match in its text, with what stands around it. */
  excerpt?: [before: string, match: string, after: string];
}

const texts = new Map<string, { revision?: string; text: string; folded: string }>();

/** The conversations that have every word of `query`. The reading begins once `isBegun`. */
export function useSearch(library: Saved[], query: string, isBegun: boolean) {
  const [progress, setProgress] = useState({ isDone: false, unread: 0 });
  // The list is made anew whenever one of its conversations changes.
  useEffect(() => {
    setProgress({ isDone: false, unread: 0 });
    if (!isBegun) return;
    const ended = new AbortController();
    const timer = setInterval(() => setProgress((old) => ({ ...old })), REFRESH_MS);
    void readAll(library, ended.signal).then((unread) => {
      clearInterval(timer);
      if (!ended.signal.aborted) setProgress({ isDone: true, unread });
    });
    return () => ended.abort();
  }, [library, isBegun]);
  const found = useMemo(() => search(library, query), [library, query, progress]);
  return { found, ...progress };
}

/** Gives the number of conversations that could not be read. */
async function readAll(library: Saved[], signal: AbortSignal): Promise<number> {
  const ids = new Set(library.map(({ id }) => id));
  for (const id of texts.keys()) if (!ids.has(id)) texts.delete(id);
  const queue = [...ids].reverse();
  let unread = 0;
  async function work() {
    for (let id = queue.pop(); id && !signal.aborted; id = queue.pop()) {
      await read(id).catch(() => unread++);
    }
  }
  await Promise.all(Array.from({ length: READERS }, work));
  return unread;
}

async function read(id: string): Promise<void> {
  const stored: { bytes: Uint8Array; revision?: string } | undefined = await keeperOf(id).load(id);
  if (stored?.revision && stored.revision === texts.get(id)?.revision) return;
  const entries = stored ? await readTranscript(stored.bytes) : [];
  const said = entries.filter(({ role }) => role === 'user' || role === 'assistant');
  const words = said.flatMap(({ text, media }) => [...media.map(({ name }) => name), text]);
  const text = words.join('\n').normalize();
  texts.set(id, { revision: stored?.revision, text, folded: fold(text) });
}

function search(library: Saved[], query: string): Found[] {
  const words = fold(query.normalize()).split(/\s+/).filter(Boolean);
  if (words.length === 0) return library;
  const phrase = words.join(' ');
  return library.flatMap((saved): Found[] => {
    const title = fold(saved.title.normalize());
    const missing = words.filter((word) => !title.includes(word));
    if (missing.length === 0) return [saved];
    const { text = '', folded = '' } = texts.get(saved.id) ?? {};
    if (!missing.every((word) => folded.includes(word))) return [];
    const match = folded.includes(phrase) ? phrase : (missing[0] as string);
    const start = folded.indexOf(match);
    const end = start + match.length;
    const before = text.slice(Math.max(0, start - BEFORE), start);
    const lead = start > BEFORE ? `…${before.replace(/^\S*\s/, '')}` : before;
    return [{ ...saved, excerpt: [lead, text.slice(start, end), text.slice(end, end + AFTER)] }];
  });
}

/** Without case, accents or curly apostrophes, and with every character still in its place. */
function fold(text: string): string {
  const bare = (letter: string) => letter.normalize('NFD').charAt(0);
  return text
    .replace(/[\u00c0-\u04ff\u1e00-\u1fff]/g, bare)
    .toLowerCase()
    .replaceAll('’', "'")
    .replaceAll('ς', 'σ');
}
