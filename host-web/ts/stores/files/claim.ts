// The lease. Node cannot lock a file, so a writer first shows its process id and then looks for
// that of another: of two that come at once, at least one gives way. The calls are synchronous so
// that, within a thread, exactly one does. `docs/command-line.md` has the format.

import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { codeOf, ifMissing } from './disk.js';

/** The same in all threads, and not that of an earlier process with this id. */
const OURS = `${process.pid}-${Math.floor(performance.timeOrigin)}-`;

/** Claims the conversation at `base`, unless someone has. Gives the function that lets it go. */
export function claim(base: string): (() => void) | undefined {
  const folder = `${base}.claims`;
  const name = OURS + randomUUID();
  const release = () => {
    fs.rmSync(join(folder, name), { force: true });
    try {
      fs.rmdirSync(folder);
    } catch {
      // Only tidiness: someone else has a claim in it.
    }
  };

  create(folder, name);
  let isOurs = false;
  try {
    const rivals = fs.readdirSync(folder).filter((other) => other !== name && /^\d+-/.test(other));
    const dead = rivals.filter((rival) => !rival.startsWith(OURS) && !isRunning(rival));
    for (const rival of dead) fs.rmSync(join(folder, rival), { force: true });
    isOurs = dead.length === rivals.length && !isLocked(base);
    return isOurs ? release : undefined;
  } finally {
    if (!isOurs) release();
  }
}

function create(folder: string, name: string): void {
  for (;;) {
    try {
      fs.mkdirSync(folder, { mode: 0o700 });
    } catch (error) {
      if (codeOf(error) !== 'EEXIST') throw error;
    }
    try {
      fs.writeFileSync(join(folder, name), '', { flag: 'wx', mode: 0o600 });
      return;
    } catch (error) {
      // The last holder may have removed the folder in between. A link to nowhere would stay so.
      ifMissing(error);
      if (fs.lstatSync(folder, { throwIfNoEntry: false })?.isSymbolicLink()) throw error;
    }
  }
}

/** Whether a native program holds the lock. */
function isLocked(base: string): boolean {
  try {
    return isRunning(fs.readFileSync(`${base}.lock`, 'utf8'));
  } catch (error) {
    // On Windows a locked file cannot be read.
    return codeOf(error) === 'EBUSY' || (ifMissing(error) ?? false);
  }
}

/** Whether `text` begins with the id of another process that is running. */
function isRunning(text: string): boolean {
  const pid = Number.parseInt(text, 10);
  try {
    // No signal is sent.
    return pid > 0 && pid !== process.pid && process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === 'EPERM';
  }
}
