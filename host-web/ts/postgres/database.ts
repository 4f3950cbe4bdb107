// Statements on `pg` or PGlite, with the schema made on first use.

import { describe, TurnkeepError } from '../error.js';
import { SCHEMA } from '../generated/schema.js';
import { within } from '../server/waiting.js';
import { isPool, listen, queryPool } from './pool.js';

const VERSION = 1;
/** A database that hangs is as good as down. */
const TIMEOUT_MS = 10_000;
/** The advisory lock for making the schema. Any number will do, if every host uses the same. */
const SCHEMA_LOCK = 7_475_726_000;
/** The codes of a deadlock and a serialization failure. Both roll back, so a retry is safe. */
const RETRIED = ['40P01', '40001'];

/** A `Pool` of `pg`, or a `PGlite`. */
export interface Postgres {
  /** Runs one statement. */
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
}

/** @internal */
export class Database {
  readonly #postgres: Postgres;
  #ready: Promise<void> | undefined;

  constructor(postgres: Postgres) {
    this.#postgres = postgres;
    // A pool ends the process when an idle connection breaks, unless someone listens.
    if (isPool(postgres)) postgres.on('error', () => {});
  }

  /** Every failure is of kind `store`, apart from a schema that is too new. */
  async rows<Row>(text: string, values: unknown[] = [], timeoutMs = TIMEOUT_MS): Promise<Row[]> {
    this.#ready ??= this.#prepare().catch((error) => {
      this.#ready = undefined;
      throw error;
    });
    await this.#ready;
    return this.#run(text, values, timeoutMs);
  }

  async value<T>(expression: string, values: unknown[]): Promise<T> {
    return (await this.rows<{ value: T }>(`select ${expression} as value`, values))[0]?.value as T;
  }

  /** Only a pool can listen. PGlite serves one process, and any other driver relies on polling. */
  listen(hint: (payload: string) => void): () => void {
    return isPool(this.#postgres) ? listen(this.#postgres, hint) : () => {};
  }

  async #prepare(): Promise<void> {
    // PGlite takes seconds to start, which is not a hang.
    await Object(this.#postgres).waitReady;
    const isMissing = "to_regclass('turnkeep.version') is null";
    const [schema] = await this.#run<{ is_missing: boolean }>(`select ${isMissing} as is_missing`);
    if (schema?.is_missing) {
      // `to_regclass` reads a cache, which would miss tables that the lock's last holder has made.
      await this.#run(`do $once$ begin
        perform pg_advisory_xact_lock(${SCHEMA_LOCK});
        if not exists (select from pg_tables where schemaname = 'turnkeep' and tablename = 'version')
        then execute $schema$${SCHEMA}$schema$; end if; end $once$`);
    }
    const [found] = await this.#run<{ version: number }>('select version from turnkeep.version');
    if (found?.version === VERSION) return;
    throw new TurnkeepError(
      'newer_format',
      `the database has version ${found?.version} of turnkeep's schema and this release knows ${VERSION}; upgrade turnkeep`,
    );
  }

  async #run<Row>(text: string, values: unknown[] = [], timeoutMs = TIMEOUT_MS): Promise<Row[]> {
    const [postgres, deadline] = [this.#postgres, performance.now() + timeoutMs];
    for (;;) {
      const { result, abandon } = isPool(postgres)
        ? queryPool(postgres, text, values)
        : { result: postgres.query(text, values), abandon: undefined };
      try {
        const { rows } = await within(deadline - performance.now(), result, () => {
          abandon?.();
          throw new Error(`no answer in ${timeoutMs / 1000} s`);
        });
        return rows as Row[];
      } catch (cause) {
        const { code, message } = Object(cause);
        if (RETRIED.includes(code) && performance.now() < deadline) continue;
        // Node reports a refused connection with several errors and no message.
        const why = message === '' ? String(code) : describe(cause);
        throw new TurnkeepError('store', `Postgres failed: ${why}`, { cause });
      }
    }
  }
}
