// The files in the package: their size, their types, and what the package linters say.

import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { root } from '../support/mock.js';
import { expect, run, TSC_FLAGS, test, tool } from './fixtures.js';

// The figures in docs/performance.md, with room for another version of Rust.
for (const [wasm, limit] of Object.entries({
  'gemini.wasm': 423_000,
  'binding_bg.wasm': 519_000,
})) {
  test(`the download with ${wasm} does not grow`, async ({ installed: { folder } }) => {
    const flags = ['--bundle', '--minify', '--format=esm', '--outfile=out/small.js'];
    await run(folder, tool('esbuild'), 'plain.js', ...flags);
    let bytes = 0;
    for (const file of ['out/small.js', `node_modules/turnkeep/dist/generated/${wasm}`]) {
      bytes += gzipSync(await readFile(join(folder, file)), { level: 9 }).length;
    }
    expect(bytes).toBeLessThan(limit);
  });
}

test('neither wasm file holds paths of the machine that built it', async ({
  installed: { folder },
}) => {
  for (const name of ['gemini.wasm', 'binding_bg.wasm']) {
    const wasm = await readFile(join(folder, 'node_modules/turnkeep/dist/generated', name));
    expect(wasm.includes('/registry/src/'), name).toBe(false);
  }
});

test('the types need nothing else installed', async ({ installed: { folder } }) => {
  expect(await run(folder, tool('tsc'), '--noEmit', ...TSC_FLAGS, 'using.mts')).toBe('');
});

test('publint finds nothing', async ({ installed: { tarball } }) => {
  expect(await run(root, tool('publint'), '--strict', tarball)).toContain('All good');
});

test('attw finds nothing', async ({ installed: { tarball } }) => {
  // The package is ES modules only, and the wasm file has no types.
  const flags = ['--profile', 'esm-only', '--exclude-entrypoints', 'turnkeep.wasm', 'gemini.wasm'];
  await run(root, tool('attw'), tarball, '--no-definitely-typed', ...flags);
});
