import { loadInPieces, piecesFrom } from './pieces.js';
import { conflict, inUse } from './shared.js';
import type { Store } from './store.js';

/** A store that lasts as long as the page or the process. */
export function memoryStore(): Store {
  const conversations = new Map<string, { chunks: Uint8Array[]; revision: string }>();
  const leases = new Map<string, object>();
  let writes = 0;

  function write(id: string, expected: string | undefined, bytes: Uint8Array, keep: boolean) {
    const stored = conversations.get(id);
    if (stored?.revision !== expected) throw conflict(id);
    const chunks = keep && stored ? stored.chunks : [];
    chunks.push(new Uint8Array(bytes));
    const revision = String(++writes);
    conversations.set(id, { chunks, revision });
    return revision;
  }

  return {
    async lease(id) {
      if (leases.has(id)) throw inUse(id);
      const lease = {
        async release() {
          if (leases.get(id) === lease) leases.delete(id);
        },
      };
      leases.set(id, lease);
      return lease;
    },
    load: loadInPieces(async (id) => {
      const stored = conversations.get(id);
      return stored && piecesFrom([...stored.chunks], stored.revision);
    }),
    append: async (id, expected, bytes) => write(id, expected, bytes, true),
    replace: async (id, expected, bytes) => write(id, expected, bytes, false),
    async delete(id) {
      if (leases.has(id)) throw inUse(id);
      conversations.delete(id);
    },
    list: async () => [...conversations.keys()],
  };
}
