import { execFile } from 'node:child_process';
import { cp, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { test as base, root } from '../support/mock.js';

export { expect } from '@playwright/test';

export const TSC_FLAGS = ['--strict', '--module', 'nodenext', '--target', 'es2022'];

interface Installed {
  tarball: string;
  /** A copy of `app/` outside the checkout, with the tarball installed in it. */
  folder: string;
}

/** Runs a program in `cwd` and gives its output, which is also in the error if it fails. */
export async function run(cwd: string, program: string, ...args: string[]): Promise<string> {
  const { stdout } = await promisify(execFile)(program, args, { cwd, timeout: 25_000 }).catch(
    (error) => Promise.reject(new Error(`${error.message}\n${error.stdout}`)),
  );
  return stdout.trim();
}

/** The path of one of our development tools. */
export function tool(name: string): string {
  return join(root, 'node_modules/.bin', name);
}

export const test = base.extend<object, { installed: Installed }>({
  installed: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads the dependencies from it
    async ({}, use) => {
      const temporary = await mkdtemp(join(tmpdir(), 'turnkeep-'));
      const tarball = await run(root, 'scripts/pack', '--no-build', temporary);
      const folder = join(temporary, 'app');
      await cp(join(import.meta.dirname, 'app'), folder, { recursive: true });
      await writeFile(join(folder, 'package.json'), '{ "type": "module" }');
      // With an empty cache, any dependency would fail the install.
      const offline = ['--offline', '--no-audit', '--cache', join(temporary, 'cache')];
      await run(folder, 'npm', 'install', ...offline, tarball);
      await use({ tarball, folder });
      await rm(temporary, { recursive: true });
    },
    { scope: 'worker', timeout: 60_000 },
  ],
});
