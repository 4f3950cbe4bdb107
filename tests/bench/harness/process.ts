import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import type { Report } from '../npm/job.ts';

export const bench = resolve(import.meta.dirname, '..');
export const root = resolve(bench, '../..');
export const target = resolve(root, process.env.CARGO_TARGET_DIR ?? 'target', 'bench');

/** Holds the histories, and is the clients' home folder. */
export const scratch = mkdtempSync(join(tmpdir(), 'turnkeep-bench-'));
process.on('exit', () => rmSync(scratch, { recursive: true }));
process.on('SIGINT', () => process.exit(130));

/** A sample sees no key, proxy or settings of the user's. */
export const environment = { PATH: process.env.PATH, HOME: scratch };

/** Runs a sample in a fresh process. */
export async function sample([program = '', ...args]: string[], input = ''): Promise<Report> {
  const settings = { env: environment, maxBuffer: 2 ** 28, timeout: 600_000 };
  const running = promisify(execFile)(program, args, settings);
  running.child.stdin?.end(input);
  return JSON.parse((await running).stdout);
}
