import { readdir } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { check } from '../../check.js';
import { describe, TurnkeepError } from '../../error.js';
import { loadInPieces } from '../pieces.js';
import { conflict, inUse } from '../shared.js';
import type { Lease, Store } from '../store.js';
import { claim } from './claim.js';
import * as disk from './disk.js';
import { decode, encode } from './name.js';

/**
 * A store with one file for each conversation, in `folder`, which is created when it is first
 * needed. The native library and program can use the same folder at the same time.
 *
 * Every write is synced, and on Unix the files are for their owner only. A lease is a socket in
 * the folder, which keeps out every writer on this machine, in any container.
 */
export function fileStore(folder: string): Store {
  // Absolute, so that the store stays put when the working folder changes.
  const root = resolve(check('folder', folder, 'string', 'config'));
  const writes = new Map<string, Promise<unknown>>();

  async function withFile<T>(verb: string, id: string, work: (base: string) => Promise<T>) {
    const base = join(root, encode(id));
    return work(base).catch(failure(verb, base + disk.EXTENSION));
  }

  function lease(id: string): Promise<Lease> {
    return withFile('lock', id, async (base) => {
      await disk.createFolder(root);
      const release = await claim(base);
      if (!release) throw inUse(id);
      return { release: () => inTurn('unlock', id, release) };
    });
  }

  /**
   * Runs the writes to one conversation in order, so that none comes between another's check and
   * its bytes. A release waits too, so that a write that hangs cannot land under the next lease.
   */
  function inTurn<T>(verb: string, id: string, work: (base: string) => Promise<T>): Promise<T> {
    const start = () => withFile(verb, id, work);
    const done: Promise<T> = (writes.get(id) ?? Promise.resolve())
      .then(start, start)
      .finally(() => writes.get(id) === done && writes.delete(id));
    writes.set(id, done);
    return done;
  }

  function read(id: string) {
    return withFile('read', id, async (base) => {
      const pieces = await disk.read(base);
      const next = () => withFile('read', id, async () => pieces?.next());
      return pieces && { ...pieces, next };
    });
  }

  function write(id: string, expected: string | undefined, put: (base: string) => Promise<string>) {
    return inTurn('write', id, async (base) => {
      if ((await disk.revision(base)) !== expected) throw conflict(id);
      return put(base);
    });
  }

  return {
    lease,
    load: loadInPieces(read),
    append: (id, expected, bytes) => write(id, expected, (base) => disk.append(base, bytes)),
    replace: (id, expected, bytes) => write(id, expected, (base) => disk.replace(base, bytes)),
    async delete(id) {
      const { release } = await lease(id);
      await withFile('delete', id, disk.remove).finally(release);
    },
    async list() {
      const files = (await readdir(root).catch(disk.ifMissing).catch(failure('list', root))) ?? [];
      const histories = files.filter((file) => file.endsWith(disk.EXTENSION));
      return histories.flatMap((file) => decode(file.slice(0, -disk.EXTENSION.length)) ?? []);
    },
  };
}

function failure(verb: string, path: string) {
  return (cause: unknown): never => {
    if (cause instanceof TurnkeepError) throw cause;
    throw new TurnkeepError('store', `could not ${verb} ${path}: ${describe(cause)}`, { cause });
  };
}
