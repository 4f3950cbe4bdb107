// Statements on `pg` or PGlite, with the schema made on first use.

import { describe, TurnkeepError } from '../error.js';
import { SCHEMA } from '../generated/schema.js';

const VERSION = 1;
/** A database that hangs is as good as down. */
const TIMEOUT_MS = 10_000;
/** Any number will do, as long as every host uses the same. */
const SCHEMA_LOCK = 7_475_726_000;

/** A `Pool` of `pg`, or a `PGlite`. */
export interface Postgres {
  /** Runs one statement. */
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>;
}

/** What a `Pool` has besides. */
interface Pool {
  options: object;
  Client: new (options: object) => Listener;
  on(event: 'error', listener: () => void): unknown;
}

interface Listener extends Postgres {
  connect(): Promise<unknown>;
  end(): Promise<void>;
  on(event: 'notification', listener: (notice: { payload?: string }) => void): unknown;
  on(event: 'error', listener: () => void): unknown;
}

/** @internal */
export class Database {
  readonly #postgres: Postgres & Partial<Pool>;
  #ready: Promise<void> | undefined;

  constructor(postgres: Postgres) {
    this.#postgres = postgres;
    // A pool ends the process when an idle connection breaks, unless someone listens.
    this.#postgres.on?.('error', () => {});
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

  /** On a connection of its own, which takes none from the pool. If that breaks, polling is left. */
  listen(hint: (payload: string) => void): () => void {
    const { Client, options } = this.#postgres;
    if (!Client || !options) return () => {};
    const client = new Client(options);
    client.on('error', () => {});
    client.on('notification', ({ payload = '' }) => hint(payload));
    const listening = client
      .connect()
      .then(() => client.query('listen turnkeep'))
      .catch(() => {});
    return () => void listening.then(() => client.end()).catch(() => {});
  }

  async #prepare(): Promise<void> {
    const isMissing = "to_regclass('turnkeep.version') is null";
    const [schema] = await this.#run<{ is_missing: boolean }>(`select ${isMissing} as is_missing`);
    if (schema?.is_missing) {
      // A catalog's cache would not show what the holder of the lock has just made.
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
    let timer: ReturnType<typeof setTimeout> | undefined;
    const late = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error(`no answer in ${timeoutMs / 1000} s`)), timeoutMs);
    });
    try {
      return (await Promise.race([this.#postgres.query(text, values), late])).rows as Row[];
    } catch (cause) {
      // Node reports a refused connection with several errors and no message.
      const why = describe(cause) || String(Object(cause).code);
      throw new TurnkeepError('store', `Postgres failed: ${why}`, { cause });
    } finally {
      clearTimeout(timer);
    }
  }
}
