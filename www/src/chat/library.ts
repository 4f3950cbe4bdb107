// The saved conversations. Their titles are kept apart from them, so that listing reads no history
// and renaming needs no lease.

import { useEffect, useState } from 'preact/hooks';
import { indexedDbStore, readTranscript, type Store, type TranscriptEntry } from 'turnkeep';
import { isBridged } from '../address.js';
import { sessions } from '../served/sessions.js';
import { onStored, recall, remember } from '../storage.js';

export interface Saved {
  id: string;
  title: string;
  /** Whether the visitor chose the title. Otherwise it follows the first message. */
  isNamed?: boolean;
  /** When its last turn began, in milliseconds since the epoch. */
  at: number;
}

const TITLE_LENGTH = 80;
const changes = new EventTarget();
let opened: Store | undefined;
/** Shown while the server is down, when an empty list would look like a loss. */
let lastServed: Saved[] = [];

/** Throws where the browser cannot keep conversations. */
export function store(): Store {
  opened ??= indexedDbStore();
  return opened;
}

export const keeperOf = (id: string) => (isBridged(id) ? sessions : store());

export async function readSaved(id: string): Promise<TranscriptEntry[]> {
  const stored = await keeperOf(id).load(id);
  return stored ? readTranscript(stored.bytes) : [];
}

/** The conversations in which something was said, newest first, whichever tab changes them. */
export function useLibrary(): Saved[] {
  const [saved, setSaved] = useState<Saved[]>([]);
  useEffect(() => {
    let latest: Promise<Saved[]>;
    async function update() {
      const mine = list();
      latest = mine;
      const found = await mine;
      if (latest === mine) setSaved(found);
    }
    const ended = new AbortController();
    changes.addEventListener('change', update, { signal: ended.signal });
    onStored('label.', update, ended.signal);
    void update();
    return () => ended.abort();
  }, []);
  return saved;
}

/** Brings the list up to date with a conversation's transcript. */
export function noteActivity(id: string, entries: readonly TranscriptEntry[]): void {
  label(id, describe(id, entries));
}

export function rename({ id, at }: Pick<Saved, 'id' | 'at'>, title: string): void {
  label(id, { id, at, title, isNamed: true });
}

export async function remove(id: string): Promise<void> {
  await keeperOf(id).delete(id);
  label(id, undefined);
}

async function list(): Promise<Saved[]> {
  // The store or the server may be out of reach. Opening a conversation then says why.
  const [own, served] = await Promise.all([
    listOf(async () => store().list()).catch(() => []),
    listOf(sessions.list).catch(() => lastServed.map((saved) => labelOf(saved.id) ?? saved)),
  ]);
  lastServed = served;
  return [...own, ...served].sort((a, b) => b.at - a.at);
}

async function listOf(ids: () => Promise<string[]>): Promise<Saved[]> {
  const find = async (id: string) => labelOf(id) ?? describe(id, await readSaved(id));
  const unreadable = (id: string) => ({ id, title: 'Unreadable conversation', at: 0 });
  const all = await Promise.all((await ids()).map((id) => find(id).catch(() => unreadable(id))));
  return all.filter((saved) => saved !== undefined);
}

function describe(id: string, entries: readonly TranscriptEntry[]): Saved | undefined {
  const at = entries.at(-1)?.at;
  const known = labelOf(id);
  if (known?.isNamed) return { ...known, at: at ?? known.at };
  if (at === undefined) return undefined;
  const first = entries.find((entry) => entry.role === 'user');
  const words = first?.text.trim().replace(/\s+/g, ' ') || first?.media[0]?.name || 'Untitled';
  return { id, at, title: words.slice(0, TITLE_LENGTH) };
}

function labelOf(id: string): Saved | undefined {
  const json = recall(`label.${id}`);
  return json ? JSON.parse(json) : undefined;
}

function label(id: string, saved: Saved | undefined): void {
  remember(`label.${id}`, saved && JSON.stringify(saved));
  changes.dispatchEvent(new Event('change'));
}
