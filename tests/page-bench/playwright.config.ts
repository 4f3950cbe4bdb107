import { defineConfig } from '@playwright/test';
import base from '../../playwright.config.js';

// Playwright only drives the browser here. The figures are printed, and nothing is asserted of them.
export default defineConfig({
  ...base,
  workers: 1,
  timeout: 600_000,
  expect: { timeout: 120_000 },
  reporter: 'dot',
  outputDir: '../../test-results',
  projects: [
    { testMatch: 'measure.ts', use: { launchOptions: { executablePath: process.env.CHROMIUM } } },
  ],
});
