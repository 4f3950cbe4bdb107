import { execFile } from 'node:child_process';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { root } from '../support/mock.js';
import { call, expect, test } from './fixtures.js';

const run = promisify(execFile);

test('the example runs, and exits by itself without a close', async ({ mock }) => {
  await mock.reply(call('weather', { city: 'Lisbon' }), { text: 'No, it is sunny.' });
  const env = { ...process.env, GEMINI_API_KEY: 'test-key', GOOGLE_GEMINI_BASE_URL: mock.url };
  const args = ['--import', 'tsx', 'host-web/examples/weather.ts'];
  // A timer left behind would hold the process for 30 s or more.
  const { stdout } = await run(process.execPath, args, { cwd: root, env, timeout: 20_000 });
  expect(stdout).toBe('No, it is sunny.');
  expect((await mock.lastRequest()).body).toContain('Sunny in Lisbon');
});

for (const page of ['README.md', 'docs/javascript.md']) {
  test(`the code in ${page} type-checks`, async () => {
    const manual = await readFile(join(root, page), 'utf8');
    const blocks = [...manual.matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code);
    expect(blocks).not.toEqual([]);

    // The blocks build on each other, so they are checked as one module.
    const folder = test.info().outputPath();
    const config = { extends: join(root, 'tsconfig.base.json'), files: ['manual.mts'] };
    await mkdir(folder, { recursive: true });
    await writeFile(join(folder, 'manual.mts'), blocks.join('\n'));
    await writeFile(join(folder, 'tsconfig.json'), JSON.stringify(config));
    const tsc = run(join(root, 'node_modules/.bin/tsc'), ['--noEmit', '--project', folder]);
    expect(
      await tsc.then(
        () => '',
        (error) => error.stdout || error.message,
      ),
    ).toBe('');
  });
}
