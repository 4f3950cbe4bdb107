import { check, checkKeys } from '../check.js';
import { TurnkeepError } from '../error.js';
import { hubs } from '../server/hub.js';
import { loadInPieces } from '../stores/pieces.js';
import { inUse } from '../stores/shared.js';
import type { Store } from '../stores/store.js';
import { Database, type Postgres } from './database.js';
import { Histories } from './histories.js';
import { postgresHub } from './hub.js';

/** How a Postgres store is set up. */
export interface PostgresOptions {
  /**
   * How long a lease lasts unless it is renewed, and so how long a dead instance's turn waits to be
   * resumed. 15,000 by default.
   */
  leaseMs?: number;
}

/**
 * A store on a `Pool` of `pg` or on a `PGlite`, for `openChats` and `openChat`. Its tables are made
 * on first use, in the schema `turnkeep`.
 */
export function postgresStore(postgres: Postgres, options: PostgresOptions = {}): Store {
  check('postgres.query', postgres?.query, 'function', 'config');
  checkKeys('options', options, ['leaseMs'], 'config');
  const { leaseMs = 15_000 } = options;
  if (!Number.isInteger(leaseMs) || leaseMs < 100 || leaseMs > 3_600_000) {
    throw new TurnkeepError('config', '`leaseMs` must be a whole number from 100 to 3,600,000');
  }
  const database = new Database(postgres);
  const histories = new Histories(database);
  const hub = postgresHub(database, histories, leaseMs);
  const held = new Map<string, { holder: string; listing?: string }>();

  const write =
    (appends: boolean) => (key: string, expected: string | undefined, bytes: Uint8Array) => {
      const { holder, listing } = held.get(key) ?? {};
      return histories.write(key, holder, leaseMs, { expected, appends, bytes, listing });
    };
  const store: Store = {
    async lease(key) {
      const holder = crypto.randomUUID();
      const take = () =>
        database.value<boolean>('turnkeep.take($1, $2, $3)', [key, holder, leaseMs]);
      // A chat in this process may still be open after its lease has run out. Taking a new lease
      // would let that chat write under it.
      if (held.has(key) || !(await take())) throw inUse(key);
      held.set(key, { holder });
      const renewal = setInterval(() => hub.renew([{ key, holder }]).catch(() => {}), leaseMs / 6);
      renewal.unref?.();
      return {
        async release() {
          clearInterval(renewal);
          if (held.get(key)?.holder === holder) held.delete(key);
          await database.value('turnkeep.release($1, $2, false, null)', [key, holder]);
        },
      };
    },
    load: loadInPieces(
      (key) => histories.readInPieces(key),
      (key) => histories.read(key),
    ),
    append: write(true),
    replace: write(false),
    async delete(key) {
      if (!(await database.value('turnkeep.erase($1, false)', [key]))) throw inUse(key);
      histories.forget(key);
    },
    async list() {
      const text = 'select key from turnkeep.conversations where edition is not null';
      return (await database.rows<{ key: string }>(text)).map(({ key }) => key);
    },
    shared: {
      listAs: (key, listing) => void Object.assign(held.get(key) ?? {}, { listing }),
      posts: hub.posts,
    },
  };
  hubs.set(store, hub);
  return store;
}
