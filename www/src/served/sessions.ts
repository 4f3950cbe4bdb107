// The conversations that `turnkeep serve` keeps.

import { request, server } from './server.js';

export const sessionPath = (id: string) => `sessions/${encodeURIComponent(id)}`;

/** As much of a store as the list of saved conversations needs. */
export const sessions = {
  async list(): Promise<string[]> {
    return server ? (await request('sessions')).json() : [];
  },
  async load(id: string): Promise<{ bytes: Uint8Array }> {
    const response = await request(sessionPath(id));
    return { bytes: new Uint8Array(await response.arrayBuffer()) };
  },
  async delete(id: string): Promise<void> {
    await request(sessionPath(id), { method: 'DELETE' });
  },
};
