// The entries beside the main one, and what they must not add to it.

import { cp, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { build } from 'esbuild';
import { root } from '../support/mock.js';
import { expect, run, TSC_FLAGS, test, tool } from './fixtures.js';

test('the entries type-check and run with nothing else installed', async ({ installed }) => {
  const { folder } = installed;
  expect(await run(folder, tool('tsc'), ...TSC_FLAGS, 'entries.mts')).toBe('');
  const output = await run(folder, process.execPath, 'entries.mjs', test.info().outputPath());
  expect(JSON.parse(output)).toEqual(['Hello', [], true, 'function', 'function']);
});

test("`turnkeep/otel` runs on the application's own OpenTelemetry", async ({ installed }) => {
  // This works in a copy, since the other tests must run without OpenTelemetry.
  const [folder, api] = [`${installed.folder}-traced`, 'node_modules/@opentelemetry/api'];
  await cp(installed.folder, folder, { recursive: true });
  await cp(join(root, api), join(folder, api), { recursive: true });
  expect(await run(folder, tool('tsc'), ...TSC_FLAGS, 'traced.mts')).toBe('');
  const spans = await run(folder, process.execPath, 'traced.mjs');
  expect(spans).toBe('invoke_agent\nchat gemini-flash-latest');
});

test('`turnkeep/edge` runs on the wasm module given to `setWasm`', async ({ installed, mock }) => {
  await mock.reply({ text: 'Hello' });
  const { folder } = installed;
  // On the neutral platform a `node:` import does not resolve.
  const flags = ['--bundle', '--platform=neutral', '--outfile=out/edge.js'];
  await run(folder, tool('esbuild'), 'edge.js', ...flags);
  const bundle = await readFile(join(folder, 'out/edge.js'), 'utf8');
  expect(bundle).not.toMatch(/binding_bg\.wasm|import\.meta|node:/);
  const output = await run(folder, process.execPath, 'edge-host.js', './out/edge.js', mock.url);
  expect(output).toMatch(/call `setWasm` first\nHello$/);
});

test('the module given to `setWasm` is used even if `turnkeep` is imported later', async ({
  installed: { folder },
}) => {
  const program = `
    const { setWasm } = await import('turnkeep/edge');
    setWasm(new WebAssembly.Module(Buffer.from('AGFzbQEAAAA=', 'base64')));
    const { openChat } = await import('turnkeep');
    await openChat({ apiKey: 'key' }).catch((error) => console.log(error.message));`;
  // The module is empty, so the chat would open only if the package loaded its own wasm.
  const output = await run(folder, process.execPath, '--input-type=module', '--eval', program);
  expect(output).toContain('did not load');
});

test('`turnkeep/server` runs on the wasm module given to `setWasm`', async ({
  installed,
  mock,
}) => {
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
