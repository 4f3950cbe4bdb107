// What is in each conversation's message box. It lasts until the page is reloaded.

import type { Media } from 'turnkeep';
import { sharedValue } from '../shared-value.js';

interface Draft {
  text: string;
  media: Media[];
  /** How many batches of files are still being read. */
  reading: number;
  /** Taking a message lasts a while where an agent has to start first. */
  isSending: boolean;
}

export type ChangeDraft = (change: (draft: Draft) => Partial<Draft>) => void;

const BLANK: Draft = { text: '', media: [], reading: 0, isSending: false };
const drafts = sharedValue(new Map<string, Draft>());

export function useDraft(id: string): [Draft, ChangeDraft] {
  const change: ChangeDraft = (change) => {
    const draft = drafts.get().get(id) ?? BLANK;
    drafts.set(new Map(drafts.get()).set(id, { ...draft, ...change(draft) }));
  };
  return [drafts.use().get(id) ?? BLANK, change];
}
