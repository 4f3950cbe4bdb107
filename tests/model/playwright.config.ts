import { defineConfig } from '@playwright/test';
import base from '../../playwright.config.js';

// A model on a small CPU may take minutes to read a prompt.
export default defineConfig({
  ...base,
  workers: 1,
  timeout: 900_000,
  expect: { timeout: 240_000 },
  outputDir: '../../test-results',
  projects: [
    { testMatch: 'page.test.ts', use: { launchOptions: { executablePath: process.env.CHROMIUM } } },
  ],
});
