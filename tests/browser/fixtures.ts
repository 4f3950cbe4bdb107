import { expect, type Page } from '@playwright/test';
import { preview } from 'vite';
import { test as base, root } from '../support/mock.js';

export { expect } from '@playwright/test';
export { call, hangAfter, NO, YES } from '../support/mock.js';

declare global {
  /** The package, in a page that `loadPackage` has set up. */
  const turnkeep: typeof import('turnkeep');
}

interface Sites {
  /** The built chat page. */
  pageUrl: string;
  /** The built package as plain files, with no bundler in between. */
  packageUrl: string;
}

/** Serves a folder for as long as `use` runs. */
export function site(outDir: string) {
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads the dependencies from it
  return async ({}, use: (url: string) => Promise<void>) => {
    const address = { host: '127.0.0.1', port: 0 };
    const server = await preview({ root, configFile: false, build: { outDir }, preview: address });
    await use(server.resolvedUrls?.local[0] ?? '');
    await server.close();
  };
}

export const test = base.extend<object, Sites>({
  pageUrl: [site('www/dist'), { scope: 'worker' }],
  packageUrl: [site('host-web/dist'), { scope: 'worker' }],
  // An uncaught error in any tab fails the test.
  async context({ context }, use) {
    const errors: Error[] = [];
    context.on('weberror', (thrown) => errors.push(thrown.error()));
    await use(context);
    expect(errors).toEqual([]);
  },
});

/** Makes the package the global `turnkeep` of a fresh document. */
export async function loadPackage(page: Page, packageUrl: string): Promise<void> {
  // Any file will do: what counts is the origin.
  await page.goto(`${packageUrl}index.js`);
  await page.evaluate("import('./index.js').then((module) => { globalThis.turnkeep = module })");
}
