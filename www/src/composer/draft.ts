// What is in each conversation's message box. It outlasts a reload, and is the same in every tab.

import { useLayoutEffect } from 'preact/hooks';
import { sharedValue } from '../shared-value.js';
import { onStored } from '../storage.js';
import {
  type Content,
  DRAFT_KEY,
  listDrafts,
  loadDraft,
  saveDraft,
  shelve,
} from './saved-draft.js';

interface Draft extends Content {
  /** How many batches of files are still being read. */
  reading: number;
  /** Set until the message is taken, which lasts a while if an agent has to start first. */
  isSending: boolean;
  /** Set while its files are fetched from storage, when it must not be changed. */
  loading?: Promise<Content>;
}

export interface DraftActions {
  change(change: (draft: Draft) => Partial<Draft>): void;
  /** Resolves once the file is stored, and in the draft. */
  attach(item: Content['media'][number]): Promise<void>;
}

const BLANK: Draft = { text: '', media: [], reading: 0, isSending: false };
const drafts = sharedValue(new Map<string, Draft>());

/** The drafts that were stored when the visitor last went to another conversation. */
export const leftDrafts = sharedValue(listDrafts());

onStored(DRAFT_KEY, (id) => {
  if (id && drafts.get().has(id)) load(id);
  leftDrafts.set(listDrafts());
});

export function useDraft(id: string): [Draft, DraftActions] {
  useLayoutEffect(() => {
    if (!drafts.get().has(id)) load(id);
    leftDrafts.set(listDrafts());
  }, [id]);
  const change: DraftActions['change'] = (change) => {
    const changed = change(draftOf(id));
    amend(id, changed);
    if (changed.text !== undefined || changed.media) saveDraft(id, draftOf(id));
  };
  const attach: DraftActions['attach'] = async (item) => {
    // A file that cannot be stored can still be sent.
    await shelve(id, item).catch(console.warn);
    await draftOf(id).loading;
    change(({ media }) => ({ media: [...media, item] }));
  };
  return [drafts.use().get(id) ?? BLANK, { change, attach }];
}

export function discardDraft(id: string): void {
  amend(id, BLANK);
  saveDraft(id, BLANK);
  leftDrafts.set(listDrafts());
}

export const draftOf = (id: string) => drafts.get().get(id) ?? BLANK;

function amend(id: string, change: Partial<Draft>): void {
  drafts.set(new Map(drafts.get()).set(id, { ...draftOf(id), ...change }));
}

function load(id: string): void {
  const { text, whole } = loadDraft(id);
  const loading = whole?.catch(() => ({ text, media: [] }));
  amend(id, loading ? { text, loading } : { text, media: [], loading });
  void loading?.then((content) => {
    if (draftOf(id).loading === loading) amend(id, { ...content, loading: undefined });
  });
}
