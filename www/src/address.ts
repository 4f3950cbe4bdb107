// The conversation's id is the address's fragment, so that Back and bookmarks lead to older ones.

import { useEffect, useState } from 'preact/hooks';
import { type Agent, hasLink, server } from './served/server.js';
import { recall, remember } from './storage.js';

const DEMO = 'demo-';
/** A bridged conversation's id is its session's name: `web-AGENT-SUFFIX`. */
const BRIDGED = 'web-';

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

export function newId({ demo, agent }: { demo?: boolean; agent?: Agent } = {}): string {
  const prefix = agent ? `${BRIDGED}${agent.id}-` : demo ? DEMO : '';
  return prefix + crypto.getRandomValues(new BigUint64Array(1))[0]?.toString(36);
}

export function isDemo(id: string): boolean {
  return id.startsWith(DEMO);
}

export function isBridged(id: string): boolean {
  return id.startsWith(BRIDGED);
}

/** The agent of a bridged conversation, if the server offers it. */
export function agentOf(id: string): Agent | undefined {
  const prefix = id.slice(0, id.lastIndexOf('-'));
  return server?.agents.find((agent) => prefix === BRIDGED + agent.id);
}

/** The id in the address, else the one last used, else a new one. */
function currentId(): string {
  // The page is about to load again, and must neither keep the token as an id nor erase it.
  if (hasLink()) return recall('conversation') ?? newId();
  const id =
    location.hash.slice(1) || recall('conversation') || newId({ agent: server?.agents[0] });
  history.replaceState(null, '', `#${id}`);
  remember('conversation', id);
  return id;
}
