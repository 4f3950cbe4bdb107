import { defineConfig } from '@playwright/test';

const launchOptions = { executablePath: process.env.CHROMIUM };

// Playwright runs the Node tests too: it reads TypeScript on Node 20, and they share the mock.
export default defineConfig({
  fullyParallel: true,
  forbidOnly: true,
  workers: 2,
  reporter: 'list',
  expect: { timeout: 10_000 },
  // The package is tested as it was built.
  build: { external: ['**/host-web/dist/**'] },
  projects: [
    { name: 'node', testDir: 'tests/node' },
    {
      name: 'browser',
      testDir: 'tests/browser',
      use: { launchOptions, timezoneId: 'Europe/Lisbon' },
    },
    { name: 'chaos', testDir: 'tests/chaos' },
    { name: 'packaging', testDir: 'tests/packaging', use: { launchOptions } },
  ],
});
