import { join } from 'node:path';
import type { Page } from '@playwright/test';
import { build, preview } from 'vite';
import { type Mock, root } from '../support/mock.js';
import { expect, run, test, tool } from './fixtures.js';

/** Opens `file` from a server of `outDir`, and sees the answer of its turn stream in. */
async function expectTurn(page: Page, mock: Mock, outDir: string, file: string): Promise<void> {
  await mock.reply({ stream: [{ text: 'Hel' }, { hold: 'rest' }, { text: 'lo' }, 'stop'] });
  const errors: Error[] = [];
  page.on('pageerror', (error) => errors.push(error));
  const address = { host: '127.0.0.1', port: 0 };
  const server = await preview({ configFile: false, build: { outDir }, preview: address });
  try {
    await page.goto(`${server.resolvedUrls?.local[0]}${file}#${mock.url}`);
    await expect(page.locator('output')).toHaveText('Hel');
    await mock.release('rest');
    await expect(page.locator('output')).toHaveText('Hello');
    expect(errors).toEqual([]);
  } finally {
    await server.close();
  }
}

for (const [what, file] of [
  ['React reads the view', 'react.html'],
  ['a Web Worker runs a turn', 'worker.html'],
] as const) {
  test(`${what} in a Vite production build`, async ({ page, mock, installed: { folder } }) => {
    const outDir = join(folder, 'out', `vite-${file}`);
    const alias = ['react', 'react-dom'].map((name) => [name, join(root, 'node_modules', name)]);
    await build({
      root: folder,
      configFile: false,
      logLevel: 'warn',
      resolve: { alias: Object.fromEntries(alias) },
      build: { outDir, rolldownOptions: { input: join(folder, file) } },
    });
    await expectTurn(page, mock, outDir, file);
  });
}

test('a turn runs in a plain esbuild bundle', async ({ page, mock, installed: { folder } }) => {
  const flags = ['--bundle', '--format=esm', '--loader:.wasm=file', '--outdir=out'];
  await run(folder, tool('esbuild'), 'esbuild.js', ...flags);
  await expectTurn(page, mock, folder, 'esbuild.html');
});

test('a turn runs from a bare module script', async ({ page, mock, installed: { folder } }) => {
  await expectTurn(page, mock, folder, 'bare.html');
});
