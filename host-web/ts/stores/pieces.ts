// Loading a history piece by piece, so that it is never whole both in JavaScript and in the wasm.

import { check } from '../check.js';
import { concat } from './shared.js';
import type { Store, Stored } from './store.js';

/** @internal */
export const PIECE_BYTES = 1 << 20;

/** @internal A conversation that is being loaded. */
export interface Pieces {
  revision: string;
  /** The bytes of all pieces together are no more than this. */
  size: number;
  /** The next piece, valid until the next call. After the last, it gives nothing and closes. */
  next(): Promise<Uint8Array | undefined>;
  close(): void;
}

type Reader = (id: string) => Promise<Pieces | undefined>;

/** Keyed by the `load` function, so that a store which wraps `load` still has its own called. */
const readers = new WeakMap<Store['load'], Reader>();

/** @internal Makes a store's `load`. A chat calls `read` in its place, and so gets pieces. */
export function loadInPieces(
  read: Reader,
  load: Store['load'] = async (id) => joined(await read(id)),
): Store['load'] {
  readers.set(load, read);
  return load;
}

/** @internal A copy of all the pieces. */
export async function joined(pieces: Pieces | undefined): Promise<Stored | undefined> {
  if (!pieces) return undefined;
  try {
    const bytes = new Uint8Array(pieces.size);
    let length = 0;
    for (let piece = await pieces.next(); piece; piece = await pieces.next()) {
      bytes.set(piece, length);
      length += piece.length;
    }
    return { bytes: bytes.subarray(0, length), revision: pieces.revision };
  } finally {
    pieces.close();
  }
}

/** @internal Pieces that are in memory already. It empties `chunks` as it goes. */
export function piecesFrom(chunks: Uint8Array[], revision: string): Pieces {
  const size = chunks.reduce((sum, chunk) => sum + chunk.length, 0);
  chunks.reverse();
  async function next() {
    // Each piece is a round trip to the wasm, so small chunks go together.
    const taken = chunks.splice(-1);
    let length = taken[0]?.length ?? 0;
    for (
      let chunk = chunks.at(-1);
      chunk && length + chunk.length <= PIECE_BYTES;
      chunk = chunks.at(-1)
    ) {
      taken.push(...chunks.splice(-1));
      length += chunk.length;
    }
    return taken.length > 1 ? concat(taken) : taken[0];
  }
  return { revision, size, next, close() {} };
}

/** @internal Loads from any store. */
export async function piecesOf(store: Store, id: string): Promise<Pieces | undefined> {
  const read = readers.get(store.load);
  if (read) return read(id);
  const stored = await store.load(id);
  if (stored === undefined || stored === null) return undefined;
  return piecesFrom(
    [check("the store's bytes", stored.bytes, 'Uint8Array', 'store')],
    check("the store's revision", stored.revision, 'string', 'store'),
  );
}
