// Reading and writing histories, with the bytes of recent ones kept so that only the rest is read.

import { TurnkeepError } from '../error.js';
import { fenced, type Write } from '../server/hub.js';
import { pause } from '../server/waiting.js';
import { joined, type Pieces } from '../stores/pieces.js';
import { concat, conflict } from '../stores/shared.js';
import type { Stored } from '../stores/store.js';
import type { Database } from './database.js';

const CACHE_BYTES = 64 << 20;
const PAGE_BYTES = 4 << 20;
/** How long a statement may take, which is less than the 30 seconds that core waits for a store. */
const PATIENCE_MS = 25_000;
const RETRY_MS = 250;

/** Drivers give a `bigint` in any of these ways. */
type Count = string | number | bigint;

interface Known {
  edition: string;
  revision: string;
  chunks: Uint8Array[];
  length: number;
}

/** @internal */
export class Histories {
  readonly #database: Database;
  /** The least recently used comes first. */
  readonly #known = new Map<string, Known>();
  #size = 0;

  constructor(database: Database) {
    this.#database = database;
  }

  /** Reads the whole history in one statement, so that the bytes are consistent without a lease. */
  async read(key: string): Promise<Stored | undefined> {
    return joined(await this.#read(key, undefined));
  }

  /** Reads in pages, for a holder, since a driver takes several times a result's size in memory. */
  readInPieces(key: string): Promise<Pieces | undefined> {
    return this.#read(key, PAGE_BYTES);
  }

  async #read(key: string, most: number | undefined): Promise<Pieces | undefined> {
    const known = this.#known.get(key);
    const rows = await this.#database.rows<
      Record<'revision' | 'edition' | 'length' | 'skipped', Count> & { bytes: Uint8Array | null }
    >(
      'select * from turnkeep.read($1, $2, $3, $4)',
      [key, known?.edition, known?.length ?? 0, most],
      PATIENCE_MS,
    );
    if (!rows[0]) return void this.forget(key);
    const [edition, revision] = [String(rows[0].edition), String(rows[0].revision)];
    const size = Number(rows[0].length);
    const start = known && Number(rows[0].skipped) > 0 ? known.chunks : [];
    let first: Uint8Array | undefined = concat([
      ...start,
      ...rows.flatMap((row) => row.bytes ?? []),
    ]);

    const read: Known = { edition, revision, chunks: [], length: 0 };
    const next = async () => {
      const piece = first ?? (read.length < size ? await this.#page(key, read) : undefined);
      first = undefined;
      if (!piece) return undefined;
      read.length += piece.length;
      if (fits(size)) read.chunks.push(piece);
      if (read.length === size) this.forget(key);
      if (read.length === size && fits(size)) this.#keep(key, read);
      return piece;
    };
    return { revision, size, next, close() {} };
  }

  /**
   * The page after the bytes that are `read`. It throws if the history has been written to since.
   */
  async #page(key: string, read: Known): Promise<Uint8Array> {
    const [row] = await this.#database.rows<{ bytes: Uint8Array | null }>(
      `select string_agg(bytes, '' order by start) as bytes from turnkeep.chunks
       where key = $1 and start >= $2 and start < $2 + $3
         and (select edition from turnkeep.conversations where key = $1) = $4`,
      [key, read.length, PAGE_BYTES, read.edition],
      PATIENCE_MS,
    );
    if (row?.bytes) return row.bytes;
    throw new TurnkeepError(
      'store',
      `conversation \`${key}\` changed while it was read; try again`,
    );
  }

  /** A holder tries again for `leaseMs`, since the result of a tool may be in these bytes. */
  async write(
    key: string,
    holder: string | undefined,
    leaseMs: number,
    write: Write,
  ): Promise<string> {
    const { expected, appends, bytes, listing } = write;
    if (expected !== undefined && !/^\d{1,18}$/.test(expected)) throw conflict(key);
    const values = [key, holder, crypto.randomUUID(), expected, appends, bytes, listing];
    const attempt = () =>
      this.#database.rows<{ problem: string | null; revision: Count; edition: Count }>(
        'select * from turnkeep.write($1, $2, $3, $4, $5, $6, $7::text::jsonb)',
        values,
        PATIENCE_MS,
      );
    const deadline = performance.now() + (holder ? Math.min(leaseMs, PATIENCE_MS) : 0);
    let rows: Awaited<ReturnType<typeof attempt>> | undefined;
    while (!rows) {
      rows = await attempt().catch(async (error) => {
        if (performance.now() >= deadline) throw error;
        await pause(RETRY_MS);
        return undefined;
      });
    }
    if (rows[0]?.problem) throw rows[0].problem === 'fenced' ? fenced(key) : conflict(key);

    const [edition, revision] = [String(rows[0]?.edition), String(rows[0]?.revision)];
    const before = appends ? this.#known.get(key) : { revision: expected, chunks: [], length: 0 };
    if (before && before.revision === expected) {
      this.forget(key);
      const length = before.length + bytes.length;
      if (fits(length))
        this.#keep(key, { edition, revision, chunks: [...before.chunks, bytes.slice()], length });
    }
    return revision;
  }

  forget(key: string): void {
    this.#size -= this.#known.get(key)?.length ?? 0;
    this.#known.delete(key);
  }

  #keep(key: string, known: Known): void {
    this.#known.set(key, known);
    this.#size += known.length;
    for (const oldest of this.#known.keys()) {
      if (this.#size <= CACHE_BYTES) break;
      this.forget(oldest);
    }
  }
}

function fits(length: number): boolean {
  return length <= CACHE_BYTES / 2;
}
