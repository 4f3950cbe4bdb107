// The lease. Node cannot lock a file, so a writer shows a claim that ends with its process, and
// then looks for others: of two that come at once, at least one sees the other.
// `docs/command-line.md` has the format.

import { randomBytes } from 'node:crypto';
import * as fs from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { codeOf, ifMissing } from './disk.js';
import { isLive, listen, listenElsewhere } from './socket.js';

/** How long the older of two claims that were made at once waits for the other to give way. */
const [PAUSE_MS, PAUSES] = [10, 25];

/**
 * How often a socket is tried in the folder before one elsewhere. Node gives the same error for a
 * folder that has just been removed and for a file system that takes no socket.
 */
const ATTEMPTS = process.platform === 'win32' ? 0 : 20;

type Release = () => Promise<void>;

/** Claims the conversation at `base`, unless someone has. Gives the function that lets it go. */
export async function claim(base: string): Promise<Release | undefined> {
  for (;;) {
    // Names sort by age.
    const name = Date.now().toString(16).padStart(12, '0') + randomBytes(6).toString('hex');
    const path = join(`${base}.claims`, name);
    const release = await show(path);
    let isOurs = false;
    try {
      if (!(await prevails(path)) || (await isLockedOnWindows(base))) return undefined;
      // A rival may have found the claim just before its socket answered, and removed it as dead.
      isOurs = Boolean(await fs.lstat(path).catch(ifMissing));
      if (isOurs) return release;
    } finally {
      if (!isOurs) await release();
    }
  }
}

async function show(path: string): Promise<Release> {
  const folder = dirname(path);
  for (let attempt = 0; ; attempt += 1) {
    await fs.mkdir(folder, { mode: 0o700 }).catch((error) => {
      if (codeOf(error) !== 'EEXIST') throw error;
    });
    try {
      const close = await (attempt < ATTEMPTS ? listen : listenElsewhere)(path);
      return async () => {
        await fs.rm(path, { force: true }).finally(close);
        // This only tidies up, and fails while someone else has a claim in the folder.
        await fs.rmdir(folder).catch(() => {});
      };
    } catch (error) {
      // The last holder may have removed the folder in between.
      if (attempt > ATTEMPTS + 3) throw error;
    }
  }
}

async function prevails(path: string): Promise<boolean> {
  for (let pauses = 0; pauses < PAUSES; pauses += 1) {
    const rivals = await liveRivals(path);
    if (rivals.length === 0) return true;
    if (rivals.some((rival) => rival < path)) break;
    await setTimeout(PAUSE_MS);
  }
  return false;
}

/** Dead claims are removed on the way. */
async function liveRivals(path: string): Promise<string[]> {
  const live: string[] = [];
  for (const name of (await fs.readdir(dirname(path)).catch(ifMissing)) ?? []) {
    const rival = join(dirname(path), name);
    if (rival === path) continue;
    if (await isLive(rival)) live.push(rival);
    else await fs.unlink(rival).catch(() => {});
  }
  return live;
}

/** On Windows the native program makes no claim, and its lock keeps the file from being read. */
async function isLockedOnWindows(base: string): Promise<boolean> {
  if (process.platform !== 'win32') return false;
  return codeOf(await fs.readFile(`${base}.lock`).catch((error) => error)) === 'EBUSY';
}
