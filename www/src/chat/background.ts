// The turns that go on in this tab while another conversation is on screen.

import { sharedValue } from '../shared-value.js';
import type { Conversation } from './conversation.js';

/** As long as `turnkeep serve` keeps a question that nobody looks at. */
const PATIENCE_MS = 15 * 60_000;

type Activity = 'Answering' | 'Needs you';

/** What each of them is doing, by its conversation's id. */
export const activities = sharedValue<Record<string, Activity | undefined>>({});

/** Watches a turn until it is over. Returns the function that stops watching. */
export function watchTurn(id: string, conversation: Conversation, onOver: () => void) {
  let timer: ReturnType<typeof setTimeout> | undefined;
  function show(activity: Activity | undefined) {
    if (activity === activities.get()[id]) return;
    activities.set({ ...activities.get(), [id]: activity });
    clearTimeout(timer);
    // Until the turn ends, no other tab can have the conversation.
    if (activity === 'Needs you') timer = setTimeout(conversation.stop, PATIENCE_MS);
  }
  const unsubscribe = conversation.view.subscribe(({ isIdle, permission }) => {
    if (isIdle) onOver();
    else show(permission ? 'Needs you' : 'Answering');
  });
  return () => {
    unsubscribe();
    show(undefined);
  };
}
