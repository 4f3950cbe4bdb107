import { execFile } from 'node:child_process';
import { mkdir, readFile, symlink, writeFile } from 'node:fs/promises';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { type Mock, NO, root } from '../support/mock.js';
import { call, expect, mockEnv, test } from './fixtures.js';

const run = promisify(execFile);

test('the example runs, and exits by itself without a close', async ({ mock }) => {
  await mock.reply(call('weather', { city: 'Lisbon' }), { text: 'No, it is sunny.' });
  const env = { ...process.env, ...mockEnv(mock) };
  const args = ['--import', 'tsx', 'host-web/examples/weather.ts'];
  // A timer left behind would hold the process for 30 s or more.
  const { stdout } = await run(process.execPath, args, { cwd: root, env, timeout: 20_000 });
  expect(stdout).toBe('No, it is sunny.');
  expect((await mock.lastRequest()).body).toContain('Sunny in Lisbon');
});

for (const page of ['README.md', 'docs/javascript.md']) {
  test(`the code in ${page} type-checks`, async () => {
    await compile(page, { noEmit: true });
  });
}

test('the code in docs/testing-an-app.md runs', async ({ mock }) => {
  expect(await runPage('docs/testing-an-app.md', mock)).toBe('');
});

test('the code in docs/tracing.md runs', async ({ mock }) => {
  await mock.reply({ text: 'On its way' });
  expect(await runPage('docs/tracing.md', mock)).toBe('On its way\n');
});

test('the code in docs/questions.md runs', async ({ mock }) => {
  await mock.reply(call('refund', { cents: 2400 }), { text: 'Refunded' });
  await mock.decide(NO);
  expect(await runPage('docs/questions.md', mock)).toBe('waiting\nRefund 2400 cents\nRefunded\n');
  expect((await mock.lastRequest()).body).toContain('"refunded":2400');
});

test('the code in docs/mcp.md runs', async ({ mock }) => {
  test.skip(!process.env.TURNKEEP_PEERS, 'TURNKEEP_PEERS is not set');
  await mock.reply(call('files_read_text_file', { path: 'notes.md' }), { text: 'Shopping' });
  await writeFile(test.info().outputPath('notes.md'), 'Buy a kettle');
  expect(await runPage('docs/mcp.md', mock)).toBe('Shopping\n');
  expect((await mock.lastRequest()).body).toContain('Buy a kettle');
});

/** The blocks of a page build on each other, so they are compiled as one module. */
async function compile(page: string, compilerOptions: object): Promise<void> {
  const manual = await readFile(join(root, page), 'utf8');
  const blocks = [...manual.matchAll(/^```ts\n(.*?)^```/gms)].map(([, code]) => code);
  expect(blocks).not.toEqual([]);

  const folder = test.info().outputPath();
  const config = {
    extends: join(root, 'tsconfig.base.json'),
    compilerOptions,
    files: ['manual.mts'],
  };
  await mkdir(folder, { recursive: true });
  // The output folder may be outside the checkout, where no import would resolve.
  await symlink(join(root, 'node_modules'), join(folder, 'node_modules'));
  await writeFile(join(folder, 'manual.mts'), blocks.join('\n'));
  await writeFile(join(folder, 'tsconfig.json'), JSON.stringify(config));
  const tsc = run(join(root, 'node_modules/.bin/tsc'), ['--project', folder]);
  expect(
    await tsc.then(
      () => '',
      (error) => error.stdout || error.message,
    ),
  ).toBe('');
}

/** Runs a page's code in Node, with every request sent to the mock, and gives what it prints. */
async function runPage(page: string, mock: Mock): Promise<string> {
  await compile(page, { types: ['node'], skipLibCheck: true });
  const { TURNKEEP_PEERS = '', TURNKEEP_PEERS_NODE = process.execPath } = process.env;
  const programs = [dirname(TURNKEEP_PEERS_NODE), join(TURNKEEP_PEERS, 'node_modules/.bin')];
  const env = { GEMINI_API_KEY: 'test-key', PATH: programs.join(delimiter) };
  const program = `
    const { fetch } = globalThis;
    globalThis.fetch = (url, init) => fetch(url.replace(new URL(url).origin, '${mock.url}'), init);
    await import('./manual.mjs');`;
  const options = { cwd: test.info().outputPath(), env, timeout: 20_000 };
  return (await run(process.execPath, ['--input-type=module', '--eval', program], options)).stdout;
}
