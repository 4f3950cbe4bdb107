// The conversations that `turnkeep serve` keeps.

import type { Activity } from '../chat/background.js';
import { request, server } from './server.js';

export const sessionPath = (id: string) => `sessions/${encodeURIComponent(id)}`;

/** As much of a store as the list of saved conversations needs. */
export const sessions = {
  async list(): Promise<string[]> {
    return server ? (await request('sessions')).json() : [];
  },
  /** What each busy conversation is doing, by its id. */
  async activities(): Promise<Record<string, Activity>> {
    const busy: { id: string; isAsking: boolean }[] = await (await request('activity')).json();
    return Object.fromEntries(busy.map((it) => [it.id, it.isAsking ? 'Needs you' : 'Answering']));
  },
  async load(id: string): Promise<{ bytes: Uint8Array }> {
    const response = await request(sessionPath(id));
    return { bytes: new Uint8Array(await response.arrayBuffer()) };
  },
  async delete(id: string): Promise<void> {
    await request(sessionPath(id), { method: 'DELETE' });
  },
};
