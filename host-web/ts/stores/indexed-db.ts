import { check, checkKeys } from '../check.js';
import { TurnkeepError } from '../error.js';
import { Database, result } from './database.js';
import { loadInPieces, piecesFrom } from './pieces.js';
import { conflict, inUse } from './shared.js';
import type { Lease, Store } from './store.js';

interface Head {
  revision: string;
  chunks: number;
}

/**
 * A store in the browser's IndexedDB, for pages and workers. Its leases are Web Locks, so they
 * hold across tabs and end when a tab does.
 *
 * @param options.name The database's name. `turnkeep` by default.
 */
export function indexedDbStore(options: { name?: string } = {}): Store {
  checkKeys('options', options, ['name'], 'config');
  const name = check('name', options.name ?? 'turnkeep', 'string', 'config');
  checkSupport();
  const database = new Database(name);
  const lease = (id: string) => lock(JSON.stringify(['turnkeep', name, id]), id);

  const write = (id: string, expected: string | undefined, bytes: Uint8Array, keep: boolean) =>
    database.transact('readwrite', async ({ heads, chunks }) => {
      const head = await result<Head | undefined>(heads.get(id));
      if (head?.revision !== expected) throw conflict(id);
      if (!keep) chunks.delete(chunksOf(id));
      const number = keep && head ? head.chunks : 0;
      // Random, so that none comes back after a delete, or after the site's data was cleared.
      const revision = crypto.randomUUID();
      // A copy, since storing a view would store the whole buffer behind it.
      chunks.put(new Uint8Array(bytes), [id, number]);
      heads.put({ revision, chunks: number + 1 } satisfies Head, id);
      return revision;
    });

  return {
    lease,
    load: loadInPieces((id) =>
      database.transact('readonly', async ({ heads, chunks }) => {
        const head = await result<Head | undefined>(heads.get(id));
        return head && piecesFrom(await result(chunks.getAll(chunksOf(id))), head.revision);
      }),
    ),
    append: (id, expected, bytes) => write(id, expected, bytes, true),
    replace: (id, expected, bytes) => write(id, expected, bytes, false),
    async delete(id) {
      const held = await lease(id);
      try {
        await database.transact('readwrite', async ({ heads, chunks }) => {
          heads.delete(id);
          chunks.delete(chunksOf(id));
        });
      } finally {
        await held.release();
      }
    },
    list: () =>
      database.transact('readonly', async ({ heads }) =>
        (await result(heads.getAllKeys())).map(String),
      ),
  };
}

function checkSupport(): void {
  if (typeof indexedDB === 'undefined') {
    const message = 'there is no IndexedDB here; in Node, use fileStore(folder) from turnkeep/node';
    throw new TurnkeepError('unsupported', message);
  }
  if (!globalThis.navigator?.locks) {
    const message = 'indexedDbStore() needs Web Locks; serve the page over https or from localhost';
    throw new TurnkeepError('unsupported', message);
  }
}

function chunksOf(id: string): IDBKeyRange {
  return IDBKeyRange.bound([id, 0], [id, Number.POSITIVE_INFINITY]);
}

/** Takes a Web Lock, which is held until the promise given to the browser resolves. */
function lock(name: string, id: string): Promise<Lease> {
  return new Promise((resolve, reject) => {
    const released: Promise<void> = navigator.locks
      .request(name, { ifAvailable: true }, async (held) => {
        if (!held) throw inUse(id);
        await new Promise<void>((unlock) => {
          const release = () => {
            unlock();
            return released;
          };
          resolve({ release });
        });
      })
      .then(() => {}, reject);
  });
}
