// The conversation's id is the address's fragment, so that Back and bookmarks lead to older ones.

import { recall, remember } from './storage.js';

/** The id in the address, else the one last used, else a new one. */
export function conversationId(): string {
  const id = location.hash.slice(1) || recall('conversation') || newId();
  history.replaceState(null, '', `#${id}`);
  remember('conversation', id);
  return id;
}

export function goToNewConversation(): void {
  location.hash = newId();
}

function newId(): string {
  return crypto.getRandomValues(new BigUint64Array(1))[0]?.toString(36) ?? '';
}
