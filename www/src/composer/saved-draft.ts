// Drafts as they are stored. `localStorage` says what each consists of, since a write to it is done
// at once and so outlasts an immediate reload. Files, and a very long text, are on the shelf.

import type { Media } from 'turnkeep';
import { recall, recallKeys, remember } from '../storage.js';
import { shelf } from './shelf.js';

export const DRAFT_KEY = 'draft.';
/** `localStorage` holds about 5 million characters in all. */
const LONG_TEXT = 50_000;

export interface Content {
  text: string;
  media: Media[];
}

interface Outline {
  text: string;
  /** Whether `text` is only the start. */
  isLong: boolean;
  files: { key: string; name?: string }[];
  at: number;
}

const keys = new WeakMap<Media, string>();

function outlineOf(id: string): Outline | undefined {
  return JSON.parse(recall(DRAFT_KEY + id) ?? 'null') ?? undefined;
}

/** Every stored draft, as the list of conversations shows it. */
export function listDrafts(): { id: string; title: string; at: number }[] {
  return recallKeys(DRAFT_KEY).flatMap((id) => {
    const { text = '', files = [], at = 0 } = outlineOf(id) ?? {};
    const title = text.trim().slice(0, 80) || files[0]?.name;
    return title ? [{ id, title, at }] : [];
  });
}

/**
 * Gives the text in `localStorage` at once, and the `whole` draft later if parts are on the shelf.
 */
export function loadDraft(id: string): { text: string; whole?: Promise<Content> } {
  const { text = '', isLong, files = [] } = outlineOf(id) ?? {};
  if (!isLong && files.length === 0) return { text };
  async function fetchAll(): Promise<Content> {
    const media: Media[] = [];
    for (const { key } of files) {
      const item = await shelf.get<Media>(id, key);
      if (!item) continue;
      keys.set(item, key);
      media.push(item);
    }
    return { text: (isLong && (await shelf.get<string>(id, 'text'))) || text, media };
  }
  return { text, whole: fetchAll() };
}

/** Stores a file, which a draft may then hold. */
export async function shelve(id: string, item: Media): Promise<void> {
  const key = crypto.getRandomValues(new BigUint64Array(1)).join();
  await shelf.put(id, key, item);
  keys.set(item, key);
}

export function saveDraft(id: string, { text, media }: Content): void {
  const old = outlineOf(id);
  const isLong = text.length > LONG_TEXT;
  const files = media.flatMap((item) => {
    const key = keys.get(item);
    return key ? [{ key, name: item.name }] : [];
  });
  const outline: Outline = { text: text.slice(0, LONG_TEXT), isLong, files, at: Date.now() };
  remember(DRAFT_KEY + id, text.trim() || files.length > 0 ? JSON.stringify(outline) : undefined);

  if (isLong) shelf.put(id, 'text', text).catch(console.warn);
  else if (old?.isLong) shelf.delete(id, 'text').catch(console.warn);
  for (const { key } of old?.files ?? []) {
    if (!files.some((file) => file.key === key)) shelf.delete(id, key).catch(console.warn);
  }
}
