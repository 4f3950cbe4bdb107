import { check } from '../check.js';
import { stringify } from '../json.js';
import type { Store } from './store.js';

const METHODS = ['lease', 'load', 'append', 'replace', 'delete', 'list'] as const;

/** The store as `src/store.rs` calls it: always async, and with answers of the promised type. */
export function adapt(store: Store) {
  for (const name of METHODS) check(`store.${name}`, store?.[name], 'function', 'config');
  const revision = (value: unknown) => check("the store's revision", value, 'string', 'store');
  return {
    async lease(id: string) {
      const lease = await store.lease(id);
      check("the lease's release", lease?.release, 'function', 'store');
      return { release: async () => lease.release() };
    },
    async load(id: string) {
      const stored = await store.load(id);
      if (stored === undefined || stored === null) return undefined;
      const bytes = check("the store's bytes", stored.bytes, 'Uint8Array', 'store');
      return { bytes, revision: revision(stored.revision) };
    },
    append: async (...args: Parameters<Store['append']>) => revision(await store.append(...args)),
    replace: async (...args: Parameters<Store['replace']>) =>
      revision(await store.replace(...args)),
    delete: async (id: string) => store.delete(id),
    list: async () => stringify(await store.list()),
  };
}
