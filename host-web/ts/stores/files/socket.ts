// Sockets that say nothing, and only show that their process lives.

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import * as fs from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { codeOf, ifMissing } from './disk.js';

/** The longest address that every system takes. */
const MAX_ADDRESS = 100;

/** Listens at `path`, and gives the function that stops this. */
export function listen(path: string): Promise<() => void> {
  return byShortPath(path, serve);
}

/** For a file system that takes no socket: `path` is a file that holds the address of one. */
export async function listenElsewhere(path: string): Promise<() => void> {
  const name = `turnkeep-${basename(path)}`;
  const address = process.platform === 'win32' ? `\\\\.\\pipe\\${name}` : join(tmpdir(), name);
  const close = await serve(address);
  await fs.writeFile(path, address, { flag: 'wx', mode: 0o600 }).catch((error) => {
    close();
    throw error;
  });
  return close;
}

/** Whether anyone may be listening at `path`, or at the address that it holds. */
export async function isLive(path: string): Promise<boolean> {
  try {
    if (!(await fs.lstat(path)).isFile()) return await byShortPath(path, knock);
    const address = await fs.readFile(path, 'utf8');
    return address !== '' && (await knock(address));
  } catch (error) {
    return codeOf(error) !== 'ENOENT' && codeOf(error) !== 'ECONNREFUSED';
  }
}

async function serve(address: string): Promise<() => void> {
  const server = createServer((socket) => socket.destroy());
  // In a cluster, the primary would otherwise listen in a worker's place.
  await once(server.listen({ path: address, exclusive: true }), 'listening');
  // Accepting fails if the process is out of file handles, but the caller has connected by then.
  server.unref().on('error', () => {});
  return () => void server.close();
}

async function knock(address: string): Promise<true> {
  const socket = connect({ path: address });
  await once(socket, 'connect').finally(() => socket.destroy());
  return true;
}

/** Calls `work` with a path to the same file that fits in a socket's address. */
async function byShortPath<T>(path: string, work: (path: string) => Promise<T>): Promise<T> {
  if (Buffer.byteLength(path) <= MAX_ADDRESS) return work(path);
  const folder = await fs.open(dirname(path));
  try {
    const handle = `/proc/self/fd/${folder.fd}`;
    if (await fs.stat(handle).catch(ifMissing)) return await work(join(handle, basename(path)));
  } finally {
    await folder.close();
  }
  const link = join(tmpdir(), `turnkeep-${randomBytes(4).toString('hex')}`);
  await fs.symlink(dirname(path), link).catch((cause) => {
    // The code is hidden, since `isLive` would take an `ENOENT` to mean that nobody listens.
    throw new Error(`${link} could not be made`, { cause });
  });
  return work(join(link, basename(path))).finally(() => fs.unlink(link));
}
