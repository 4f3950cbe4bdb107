// The conversation's id is the address's fragment, so that Back and bookmarks lead to older ones.

import { useEffect, useState } from 'preact/hooks';
import { recall, remember } from './storage.js';

const DEMO = 'demo-';

export function useConversationId(): string {
  const [id, setId] = useState(currentId);
  useEffect(() => {
    const update = () => setId(currentId());
    addEventListener('hashchange', update);
    update();
    return () => removeEventListener('hashchange', update);
  }, []);
  return id;
}

export function goTo(id: string): void {
  location.hash = id;
}

export function newId({ demo = false } = {}): string {
  return (demo ? DEMO : '') + crypto.getRandomValues(new BigUint64Array(1))[0]?.toString(36);
}

export function isDemo(id: string): boolean {
  return id.startsWith(DEMO);
}

/** The id in the address, else the one last used, else a new one. */
function currentId(): string {
  const id = location.hash.slice(1) || recall('conversation') || newId();
  history.replaceState(null, '', `#${id}`);
  remember('conversation', id);
  return id;
}
