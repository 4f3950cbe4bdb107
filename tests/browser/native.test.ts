// A history moves between the browser's IndexedDB and the native program's files. Both sides then
// continue it, and must send the same bytes.

import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { promisify } from 'node:util';
import type { Page } from '@playwright/test';
import { binary, type Mock } from '../support/mock.js';
import { call, expect, loadPackage, test } from './fixtures.js';

const PNG = [0x89, 0x50, 0x4e, 0x47, 0x0d, 0x0a, 0x1a, 0x0a, 0xff, 0x00];
const SYSTEM = 'Be brief. 簡潔に。';

async function native(mock: Mock, ...args: string[]): Promise<Buffer> {
  const env = {
    TURNKEEP_HOME: test.info().outputPath('home'),
    GEMINI_API_KEY: 'test-key',
    GOOGLE_GEMINI_BASE_URL: mock.url,
  };
  const running = promisify(execFile)(binary('turnkeep'), args, { env, encoding: 'buffer' });
  running.child.stdin?.end();
  return (await running).stdout;
}

async function file(name: string, bytes: number[]): Promise<string> {
  const path = test.info().outputPath(name);
  await writeFile(path, Uint8Array.from(bytes));
  return path;
}

async function expectSameNextRequest(page: Page, mock: Mock): Promise<void> {
  await mock.reply({ text: 'Native' }, { text: 'Browser' });
  await native(mock, 'run', '--session', 'trip', '--system', SYSTEM, 'And now?');
  await page.evaluate(
    async (options) => {
      const chat = await turnkeep.openChat({ ...options, store: turnkeep.indexedDbStore() });
      await chat.send('And now?').result;
    },
    { apiKey: 'test-key', baseUrl: mock.url, id: 'trip', system: SYSTEM },
  );
  const [fromNative, fromBrowser] = (await mock.report()).requests.slice(-2);
  expect(fromBrowser?.headers['user-agent']).toContain('Chrome');
  expect(fromBrowser?.body).toBe(fromNative?.body);
  for (const part of ['inlineData', 'functionCall', 'functionResponse', 'thoughtSignature', '🗼']) {
    expect(fromBrowser?.body).toContain(part);
  }
}

test.beforeEach(async ({ page, packageUrl, mock }) => {
  await loadPackage(page, packageUrl);
  await mock.reply(call('locate', { zoom: 0.1, near: '東京' }), { text: 'Tokyo Tower 🗼' });
});

test('a history from the browser continues in the native program', async ({ page, mock }) => {
  const history = await page.evaluate(
    async ({ png, ...options }) => {
      const store = turnkeep.indexedDbStore();
      const run = () => ({ z: 35.6586, a: [1e21, 1e-7, null] });
      const tools = { locate: { description: 'Finds a place', run } };
      const chat = await turnkeep.openChat({ ...options, store, tools });
      const photo = new File([Uint8Array.from(png)], 'photo.png', { type: 'image/png' });
      await chat.send(['Where is this?', await turnkeep.attachment(photo)]).result;
      await chat.close();
      return [...((await store.load('trip'))?.bytes ?? [])];
    },
    { apiKey: 'test-key', baseUrl: mock.url, id: 'trip', png: PNG },
  );
  await native(mock, 'sessions', 'import', 'trip', await file('trip.jsonl', history));
  await expectSameNextRequest(page, mock);
});

test('a history from the native program continues in the browser', async ({ page, mock }) => {
  // The program has no such tool, so the call's result is an error.
  const photo = await file('photo.png', PNG);
  await native(mock, 'run', '--session', 'trip', '--attach', photo, 'Where is this?');
  const history = [...(await native(mock, 'sessions', 'export', 'trip'))];
  await page.evaluate(
    (bytes) => turnkeep.indexedDbStore().replace('trip', undefined, Uint8Array.from(bytes)),
    history,
  );
  await expectSameNextRequest(page, mock);
});
