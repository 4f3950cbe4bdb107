import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  mkdir,
  mkdtemp,
  readdir,
  readFile,
  rmdir,
  stat,
  utimes,
  writeFile,
} from 'node:fs/promises';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { Worker } from 'node:worker_threads';
import { fileStore } from 'turnkeep/node';
import { checkStore } from 'turnkeep/testing';
import { binary, type Mock, root } from '../support/mock.js';
import { expect, failure, hangAfter, mockEnv, test, texts } from './fixtures.js';

const folder = () => test.info().outputPath('home/sessions');

function native(mock: Mock, ...args: string[]) {
  const env = { TURNKEEP_HOME: test.info().outputPath('home'), ...mockEnv(mock) };
  const running = promisify(execFile)(binary('turnkeep'), args, { env });
  running.child.stdin?.end();
  return running;
}

/** Another Node process, with `store` in scope. */
function node(code: string) {
  const start =
    "import { fileStore } from 'turnkeep/node'; const store = fileStore(process.argv[1]);";
  const args = ['--input-type=module', '--eval', start + code, folder()];
  return spawn(process.execPath, args, { cwd: root, stdio: ['pipe', 'pipe', 'inherit'] });
}

test('fileStore keeps the promises of a store', async () => {
  expect(await checkStore(fileStore(folder()))).toEqual([]);
});

test('a conversation goes from Node to the program and back', async ({ mock, open }) => {
  await mock.reply({ text: 'One' }, { text: 'Two' });
  const options = { id: 'Trip/東京', store: fileStore(folder()) };
  const chat = await open(options);
  await chat.send('1').result;
  await chat.close();

  const name = '%54rip%2F%E6%9D%B1%E4%BA%AC.jsonl';
  expect(await readdir(folder())).toEqual([name]);
  expect(await readFile(join(folder(), name))).toEqual(Buffer.from(chat.historyBytes()));
  const mode = async (path: string) => (await stat(join(folder(), path))).mode & 0o777;
  expect(await Promise.all(['..', '.', name].map(mode))).toEqual([0o700, 0o700, 0o600]);

  await native(mock, 'run', '--session', options.id, '2');
  expect(texts(await open(options))).toEqual(['1', 'One', '2', 'Two']);
});

test('awkward ids get the same file names as in the program, and other files are ignored', async ({
  mock,
}) => {
  const ids = ['../x', 'a b.c', 'com1', 'con', 'x'.repeat(240)];
  const store = fileStore(folder());
  for (const id of ids) {
    await mock.reply({ text: 'Hello' });
    await native(mock, 'run', '--session', id, 'Hi');
    expect(await store.load(id)).toBeDefined();
  }
  for (const name of ['Upper.jsonl', '%FF.jsonl', 'notes.txt']) {
    await writeFile(join(folder(), name), '');
  }
  expect((await store.list()).sort()).toEqual(ids);
  for (const id of [' ', 'x'.repeat(241)]) {
    await expect(store.lease(id)).rejects.toEqual(failure('invalid_input'));
  }
});

test('the lease of the program keeps Node out until the program is killed', async ({
  mock,
  open,
}) => {
  await mock.reply(hangAfter('Hel'));
  const running = native(mock, 'run', '--session', 'trip', 'Hi');
  await mock.waitFor('requests', 1);
  const options = { id: 'trip', store: fileStore(folder()) };
  await expect(open(options)).rejects.toEqual(failure('in_use'));
  running.child.kill('SIGKILL');
  await expect(running).rejects.toMatchObject({ signal: 'SIGKILL' });
  expect((await open(options)).transcript().at(-1)?.error?.kind).toBe('interrupted');
});

for (const heir of ['Node', 'the program']) {
  test(`the lease of Node keeps ${heir} out until its holder is killed`, async ({ mock }) => {
    await mock.reply(...(heir === 'Node' ? [] : [{ text: 'Hello' }]));
    const take = () =>
      heir === 'Node'
        ? fileStore(folder()).delete('trip')
        : native(mock, 'run', '--session', 'trip', 'Hi');
    const holder = node("await store.lease('trip'); console.log('held'); process.stdin.resume();");
    await once(holder.stdout, 'data');
    await expect(take()).rejects.toThrow(/elsewhere/);
    holder.kill('SIGKILL');
    await once(holder, 'exit');
    await take();
    expect((await readdir(folder())).filter((name) => name !== 'trip.jsonl')).toEqual([]);
  });
}

test('lock files of an older version are ignored, even with a live process id', async () => {
  await mkdir(join(folder(), 'trip.claims'), { recursive: true });
  await writeFile(join(folder(), `trip.claims/${process.ppid}-1-old`), '');
  await writeFile(join(folder(), 'trip.lock'), `${process.ppid}\n`);
  await fileStore(folder()).lease('trip');
  await expect(fileStore(folder()).lease('trip')).rejects.toEqual(failure('in_use'));
});

test('of several that ask at once, exactly one gets the lease', async () => {
  for (let round = 0; round < 10; round += 1) {
    const asked = await Promise.allSettled([1, 2, 3].map(() => fileStore(folder()).lease('trip')));
    const leases = asked.flatMap((result) => (result.status === 'fulfilled' ? result.value : []));
    expect(leases).toHaveLength(1);
    await leases[0]?.release();
  }
});

test('a lease ends with the thread that holds it', async () => {
  const code = `import('turnkeep/node').then(({ fileStore }) => fileStore(process.argv[2]).lease('trip'))`;
  const [status] = await once(new Worker(code, { eval: true, argv: [folder()] }), 'exit');
  expect(status).toBe(0);
  // A delete takes the lease, so it throws if that is still held.
  await fileStore(folder()).delete('trip');
});

test('a claim file that names a socket holds the lease while that socket listens', async () => {
  const address = join(await mkdtemp(join(tmpdir(), 'turnkeep-')), 'socket');
  const server = createServer().listen(address);
  await mkdir(join(folder(), 'trip.claims'), { recursive: true });
  await writeFile(join(folder(), 'trip.claims/0'), address);
  await expect(fileStore(folder()).lease('trip')).rejects.toEqual(failure('in_use'));
  await once(server.close(), 'close');
  await fileStore(folder()).delete('trip');
  await rmdir(dirname(address));
});

test('saving goes on after the file is touched, in Node and in the program', async ({
  mock,
  open,
}) => {
  await mock.reply({ text: 'One' }, { text: 'Two' }, { text: 'Three', holdHeaders: 'touched' });
  const touch = () => utimes(join(folder(), 'trip.jsonl'), 1, 1);
  const options = { id: 'trip', store: fileStore(folder()) };
  const chat = await open(options);
  await chat.send('1').result;
  await touch();
  expect((await chat.send('2').result).status).toBe('done');
  await chat.close();

  const running = native(mock, 'run', '--session', 'trip', '3');
  await mock.waitFor('requests', 3);
  await touch();
  await mock.release('touched');
  await running;
  expect(texts(await open(options))).toEqual(['1', 'One', '2', 'Two', '3', 'Three']);
});

test('processes that contend for a lease never hold it together', async () => {
  const count = `
    for (let wins = 0; wins < 20; ) {
      const lease = await store.lease('n').catch((error) => { if (error.kind !== 'in_use') throw error });
      if (!lease) continue;
      const stored = await store.load('n');
      await store.replace('n', stored?.revision, Uint8Array.of((stored?.bytes[0] ?? 0) + 1));
      await lease.release();
      wins++;
    }`;
  const exits = await Promise.all([1, 2, 3].map(() => once(node(count), 'exit')));
  expect(exits.map(([code]) => code)).toEqual([0, 0, 0]);
  expect((await fileStore(folder()).load('n'))?.bytes).toEqual(Uint8Array.of(60));
});

test('a folder that cannot be used is named in a store error', async ({ open }) => {
  const file = test.info().outputPath('file');
  await writeFile(file, '');
  await expect(open({ store: fileStore(file) })).rejects.toEqual(failure('store', file));
});
