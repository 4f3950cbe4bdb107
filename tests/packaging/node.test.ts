import { readFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { root } from '../support/mock.js';
import { expect, run, test, tool } from './fixtures.js';

const others = process.env.TURNKEEP_NODES?.split(delimiter).filter(Boolean) ?? [];

for (const node of new Set([process.execPath, ...others])) {
  test(`a script saves a turn and exits by itself, on ${node}`, async ({ installed, mock }) => {
    await mock.reply({ text: 'One' }, { text: 'Two' });
    const args = ['script.js', mock.url, test.info().outputPath('sessions')];
    expect(await run(installed.folder, node, ...args)).toBe('Hi One');
    expect(await run(installed.folder, node, ...args)).toBe('Hi One Hi Two');
  });

  test(`\`await using\` closes a chat, on ${node}`, async ({ installed: { folder }, mock }) => {
    await mock.reply({ text: 'Hello' });
    await run(folder, tool('esbuild'), 'using.mts', '--target=node20', '--outfile=using.js');
    expect(await run(folder, node, 'using.js', mock.url)).toBe('Hello, then closed');
  });
}

test('the edge entry runs on a module that it is given', async ({ installed, mock }) => {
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

test('a module that was handed over outranks a later import of `turnkeep`', async ({
  installed: { folder },
}) => {
  const program = `
    const { setWasm } = await import('turnkeep/edge');
    setWasm(new WebAssembly.Module(Buffer.from('AGFzbQEAAAA=', 'base64')));
    const { openChat } = await import('turnkeep');
    await openChat({ apiKey: 'key' }).catch((error) => console.log(error.message));`;
  // It is an empty module, so only the package's own file would open the chat.
  const output = await run(folder, process.execPath, '--input-type=module', '--eval', program);
  expect(output).toContain('did not load');
});

// The figures in docs/performance.md, with room for another version of Rust.
for (const [wasm, limit] of Object.entries({
  'gemini.wasm': 423_000,
  'binding_bg.wasm': 519_000,
})) {
  test(`the download with ${wasm} does not grow`, async ({ installed: { folder } }) => {
    const flags = ['--bundle', '--minify', '--format=esm', '--outfile=out/small.js'];
    await run(folder, tool('esbuild'), 'plain.js', ...flags);
    let bytes = 0;
    for (const file of ['out/small.js', `node_modules/turnkeep/dist/generated/${wasm}`]) {
      bytes += gzipSync(await readFile(join(folder, file)), { level: 9 }).length;
    }
    expect(bytes).toBeLessThan(limit);
  });
}

test('the wasm does not tell where it was built', async ({ installed: { folder } }) => {
  const wasm = await readFile(join(folder, 'node_modules/turnkeep/dist/generated/binding_bg.wasm'));
  expect(wasm.includes('/registry/src/')).toBe(false);
});

test('the types need nothing else installed', async ({ installed: { folder } }) => {
  const flags = ['--noEmit', '--strict', '--module', 'nodenext', '--target', 'es2022'];
  expect(await run(folder, tool('tsc'), ...flags, 'using.mts')).toBe('');
});

test('publint finds nothing', async ({ installed: { tarball } }) => {
  expect(await run(root, tool('publint'), '--strict', tarball)).toContain('All good');
});

test('attw finds nothing', async ({ installed: { tarball } }) => {
  // The package is ES modules only, and the wasm file has no types.
  const flags = ['--profile', 'esm-only', '--exclude-entrypoints', 'turnkeep.wasm', 'gemini.wasm'];
  await run(root, tool('attw'), tarball, '--no-definitely-typed', ...flags);
});
