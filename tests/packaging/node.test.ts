// The installed package, on the running Node and on each in `TURNKEEP_NODES`.

import { delimiter } from 'node:path';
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
