// The code of a guide, whose blocks each name their file in their first line.

import { execFile } from 'node:child_process';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { test } from '@playwright/test';
import { root } from '../support/mock.js';

/** Saves each block of `page` as its file, and gives the folder. */
export async function saveBlocks(page: string): Promise<string> {
  const manual = await readFile(join(root, page), 'utf8');
  const folder = test.info().outputPath();
  for (const [, code = ''] of manual.matchAll(/^```(?:tsx?|html)\n(.*?)^```/gms)) {
    const path = join(folder, code.split(/\s/)[1] ?? '');
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, code);
  }
  return folder;
}

/** What TypeScript has to say about the files in `folder`. */
export async function typeErrors(folder: string, compilerOptions = {}): Promise<string> {
  const config = { extends: join(root, 'tsconfig.json'), compilerOptions, include: ['.'] };
  await writeFile(join(folder, 'tsconfig.json'), JSON.stringify(config));
  const tsc = promisify(execFile)(join(root, 'node_modules/.bin/tsc'), ['--project', folder]);
  return (await tsc.catch((error) => ({ stdout: error.stdout || error.message }))).stdout;
}
