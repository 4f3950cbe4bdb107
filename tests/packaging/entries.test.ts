// The entries beside the main one, and what they must not add to it.

import { cp, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { root } from '../support/mock.js';
import { expect, run, test, tool } from './fixtures.js';

const TSC = ['--strict', '--module', 'nodenext', '--target', 'es2022'];

test('the entries type-check and run with nothing else installed', async ({ installed }) => {
  const { folder } = installed;
  expect(await run(folder, tool('tsc'), ...TSC, 'entries.mts')).toBe('');
  const output = await run(folder, process.execPath, 'entries.mjs', test.info().outputPath());
  expect(JSON.parse(output)).toEqual(['Hello', [], true, 'function', 'function']);
});

test("`turnkeep/otel` runs on the application's own OpenTelemetry", async ({ installed }) => {
  // A copy, since the other tests must go without.
  const [folder, api] = [`${installed.folder}-traced`, 'node_modules/@opentelemetry/api'];
  await cp(installed.folder, folder, { recursive: true });
  await cp(join(root, api), join(folder, api), { recursive: true });
  expect(await run(folder, tool('tsc'), ...TSC, 'traced.mts')).toBe('');
  const spans = await run(folder, process.execPath, 'traced.mjs');
  expect(spans).toBe('invoke_agent\nchat gemini-flash-latest');
});

test('`turnkeep/server` runs on a module that it is given', async ({ installed, mock }) => {
  await mock.reply({ text: 'Hello' });
  const flags = ['--bundle', '--platform=neutral', '--outfile=out/edge-server.js'];
  await run(installed.folder, tool('esbuild'), 'edge-server.js', ...flags);
  const host = ['edge-host.js', './out/edge-server.js', mock.url];
  expect(await run(installed.folder, process.execPath, ...host)).toContain('"delta":"Hello"');
});

test('the main entry is two files, with no dependency and nothing of a server', async ({
  installed: { folder },
}) => {
  const dist = join(folder, 'node_modules/turnkeep/dist');
  const { metafile } = await build({
    absWorkingDir: dist,
    entryPoints: ['index.js'],
    bundle: true,
    format: 'esm',
    write: false,
    metafile: true,
  });
  const files = Object.keys(metafile.inputs);
  expect(files).toHaveLength(2);

  // A page with no bundler downloads these whole.
  const foreign = /create table|pg_notify|openChats|chatHandler|text-delta|gen_ai\.|listTools/i;
  for (const file of [...files, 'generated/binding_bg.wasm']) {
    expect(foreign.exec(await readFile(join(dist, file), 'latin1'))?.[0], file).toBeUndefined();
  }
});
