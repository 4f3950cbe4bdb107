// Private, durable files. `base` is a conversation's path without an extension.

import type { BigIntStats } from 'node:fs';
import * as fs from 'node:fs/promises';
import { dirname } from 'node:path';
import { checkLength, MAX_LENGTH } from '../../check.js';
import { PIECE_BYTES, type Pieces } from '../pieces.js';

export const EXTENSION = '.jsonl';

let lastStamp = 0;

/** Creates `folder` and those above it that are missing, for their owner only. */
export async function createFolder(folder: string): Promise<void> {
  if (await fs.stat(folder).catch(ifMissing)) return;
  const parent = dirname(folder);
  if (parent !== folder) await createFolder(parent);
  await fs.mkdir(folder, { recursive: true, mode: 0o700 });
  await syncParent(folder);
}

export function revision(base: string): Promise<string | undefined> {
  return currentRevision(base).catch(ifMissing);
}

export async function read(base: string): Promise<Pieces | undefined> {
  const file = await fs.open(base + EXTENSION).catch(ifMissing);
  if (!file) return undefined;
  const close = () => void file.close().catch(() => {});
  try {
    const stats = await file.stat({ bigint: true });
    // Whatever is appended meanwhile belongs to a later revision.
    const size = Number(stats.size);
    checkLength(base + EXTENSION, size, MAX_LENGTH.Uint8Array);
    const buffer = new Uint8Array(Math.min(size, PIECE_BYTES));
    let position = 0;
    const next = async () => {
      const length = Math.min(buffer.length, size - position);
      const count = length && (await file.read(buffer, 0, length, position)).bytesRead;
      position += count;
      return count ? buffer.subarray(0, count) : void (await file.close());
    };
    return { size, revision: revisionOf(stats), next, close };
  } catch (error) {
    close();
    throw error;
  }
}

export async function append(base: string, bytes: Uint8Array): Promise<string> {
  await write(base + EXTENSION, fs.constants.O_WRONLY | fs.constants.O_APPEND, bytes);
  return currentRevision(base);
}

export async function replace(base: string, bytes: Uint8Array): Promise<string> {
  await createFolder(dirname(base));
  const draft = `${base}.tmp`;
  await fs.rm(draft, { force: true });
  try {
    await write(draft, 'wx', bytes);
    await fs.rename(draft, base + EXTENSION);
  } catch (error) {
    await fs.unlink(draft).catch(() => {});
    throw error;
  }
  await syncParent(base);
  return currentRevision(base);
}

/** Removes the file, and any copy that a crash left in the middle of a `replace`. */
export async function remove(base: string): Promise<void> {
  await fs.rm(`${base}.tmp`, { force: true });
  await fs.rm(base + EXTENSION, { force: true });
  await syncParent(base);
}

/** The code of a system call's error, such as `ENOENT`. */
export function codeOf(error: unknown): unknown {
  return Object(error).code;
}

export function ifMissing(error: unknown): undefined {
  if (codeOf(error) !== 'ENOENT') throw error;
}

async function write(path: string, flags: string | number, bytes: Uint8Array): Promise<void> {
  const file = await fs.open(path, flags, 0o600);
  try {
    await file.writeFile(bytes);
    // The kernel's own timestamps are milliseconds apart, which would give two quick writes of the
    // same length one revision. On a mount that refuses ours, the kernel's have to do.
    lastStamp = Math.max(Date.now() / 1000, lastStamp + 1e-5);
    await file.utimes(lastStamp, lastStamp).catch(() => {});
    await file.sync();
  } finally {
    await file.close();
  }
}

async function currentRevision(base: string): Promise<string> {
  return revisionOf(await fs.stat(base + EXTENSION, { bigint: true }));
}

/** Taken from the file itself, so that it also changes when another program writes. */
function revisionOf({ mtimeNs, size }: BigIntStats): string {
  return `${mtimeNs}-${size}`;
}

/** A file's name is in its folder, which is synced apart from it. Windows has no such call. */
async function syncParent(path: string): Promise<void> {
  if (process.platform === 'win32') return;
  const folder = await fs.open(dirname(path));
  await folder.sync().finally(() => folder.close());
}
