import type { TranscriptEntry } from 'turnkeep';
import { byId } from './dom.js';
import { drawEntry } from './entry.js';

/** A reader within this many pixels of the end is following the answer. */
const NEAR_END = 48;

const list = byId('transcript', HTMLDivElement);
const scroller = byId('scroller', HTMLElement);
let drawn: string[] = [];

/** Redraws only the entries that changed, so that a selection in the others stays. */
export function drawTranscript(entries: TranscriptEntry[], isBusy: boolean): void {
  const isFollowing = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < NEAR_END;
  const previous = drawn;
  drawn = entries.map((entry) => JSON.stringify(entry));
  for (const [index, entry] of entries.entries()) {
    if (drawn[index] === previous[index]) continue;
    const old = list.children[index];
    if (old) old.replaceWith(drawEntry(entry));
    else list.append(drawEntry(entry));
  }
  while (list.children.length > entries.length) list.lastElementChild?.remove();
  list.ariaBusy = String(isBusy);
  if (isFollowing) scrollToEnd();
}

export function scrollToEnd(): void {
  scroller.scrollTop = scroller.scrollHeight;
}
