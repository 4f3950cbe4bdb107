// File leases between containers. The writers share a folder, and each is process 1 of its own
// pid namespace.

import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { binary, type Mock, root } from '../support/mock.js';
import { expect, hangAfter, mockEnv, test } from './fixtures.js';

const UNSHARE = ['--map-root-user', '--pid', '--fork', '--mount-proc', '--kill-child'];
test.skip(spawnSync('unshare', [...UNSHARE, 'true']).status !== 0, 'it needs pid namespaces');

const SCRIPT = `
  import { openChat } from 'turnkeep';
  import { fileStore } from 'turnkeep/node';
  const { GOOGLE_GEMINI_BASE_URL: baseUrl, TURNKEEP_HOME: home } = process.env;
  const chat = await openChat({ baseUrl, apiKey: 'k', id: 'trip', store: fileStore(home + '/sessions') });
  await chat.send('Hi').result;`;

const WRITERS = {
  Node: [process.execPath, '--input-type=module', '--eval', SCRIPT],
  'the program': [binary('turnkeep'), 'run', '--session', 'trip', 'Hi'],
};

function start(mock: Mock, command: string[]) {
  const env = {
    PATH: process.env.PATH,
    // This path is far too long for the address of a Unix socket.
    TURNKEEP_HOME: test.info().outputPath('long'.repeat(50)),
    ...mockEnv(mock),
  };
  return spawn('unshare', [...UNSHARE, ...command], {
    cwd: root,
    env,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
}

async function ending(child: ChildProcess) {
  const [errors, [status]] = await Promise.all([child.stderr?.toArray(), once(child, 'exit')]);
  return { status, errors: errors?.join('') };
}

for (const [holderName, holder] of Object.entries(WRITERS)) {
  for (const [heirName, heir] of Object.entries(WRITERS)) {
    test(`${holderName} keeps ${heirName} out until it is killed`, async ({ mock }) => {
      await mock.reply(hangAfter('Hel'), { text: 'Hello' });
      const first = start(mock, holder);
      await mock.waitFor('requests', 1);
      expect((await ending(start(mock, heir))).errors).toContain('elsewhere');

      const inner = await readFile(`/proc/${first.pid}/task/${first.pid}/children`, 'utf8');
      process.kill(Number(inner), 'SIGKILL');
      await ending(first);
      expect(await ending(start(mock, heir))).toMatchObject({ status: 0 });
    });
  }
}
