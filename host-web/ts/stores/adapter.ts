import { check } from '../check.js';
import { describe } from '../error.js';
import { type Pieces, piecesOf } from './pieces.js';
import type { Lease, Store } from './store.js';

const METHODS = ['lease', 'load', 'append', 'replace', 'delete', 'list'] as const;
/** As long as core waits for the store. */
const TIMEOUT_MS = 30_000;

/** One conversation's way to its store. */
export type Adapter = ReturnType<typeof adapt>;

/** Gives `store` back if it has a store's methods. */
export function checkStore(store: Store): Store {
  for (const name of METHODS) check(`store.${name}`, store?.[name], 'function', 'config');
  return store;
}

/**
 * The store as `src/store.rs` calls it: always async, and with answers of the promised type. The
 * lease and the latest revision are kept here, where they outlast a trap.
 */
export function adapt(store: Store) {
  let held: { id: string; lease: Lease } | undefined;
  let isOver = false;
  let reading: Pieces | undefined;
  /** Closes the last load, since core may have stopped before its last piece. */
  const stopReading = () => {
    reading?.close();
    reading = undefined;
  };
  const note = (revision: unknown) => {
    adapter.revision = check("the store's revision", revision, 'string', 'store');
    return adapter.revision;
  };
  async function giveUp(): Promise<void> {
    const lease = held?.lease;
    held = undefined;
    try {
      await lease?.release();
    } catch (error) {
      console.warn(`turnkeep: a lease was not released: ${describe(error)}`);
    }
  }

  const adapter = {
    revision: undefined as string | undefined,

    async lease(id: string): Promise<void> {
      if (held?.id === id) return;
      if (held) await giveUp();
      const lease = await store.lease(id);
      check("the lease's release", lease?.release, 'function', 'store');
      held = { id, lease };
      // The lease came after the opening had stopped waiting for it.
      if (isOver) await giveUp();
    },
    release(): Promise<void> {
      isOver = true;
      stopReading();
      return giveUp();
    },
    /** Releases the lease where core cannot, as after a trap. A store that hangs is given up on. */
    abandon: () =>
      new Promise<void>((done) => {
        const timer = setTimeout(done, TIMEOUT_MS);
        void adapter.release().then(() => done(clearTimeout(timer)));
      }),
    async load(id: string) {
      const pieces = await piecesOf(store, id);
      stopReading();
      reading = pieces;
      if (isOver) stopReading();
      // Only the first load counts, since a later one may give another writer's revision.
      adapter.revision ??= pieces?.revision;
      return pieces;
    },
    // `bytes` is a view of the wasm's memory, so the store gets a copy.
    append: async (id: string, expected: string, bytes: Uint8Array): Promise<string> =>
      note(await store.append(id, expected, bytes.slice())),
    replace: async (id: string, expected: string | undefined, bytes: Uint8Array): Promise<string> =>
      note(await store.replace(id, expected, bytes.slice())),
    delete: async (id: string) => store.delete(id),
    isShared: store.shared !== undefined,
    listAs: (id: string, listing: string) => store.shared?.listAs(id, listing),
    posts: async (id: string, after: number) =>
      (await store.shared?.posts(id, after))?.map((post) => post.body),
    list: async () => store.list(),
  };
  return adapter;
}
