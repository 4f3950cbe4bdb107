// `postgresStore` itself: its schema, what it reads, and how it treats a pool.

import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { openChat } from 'turnkeep';
import { type Postgres, postgresStore, schema } from 'turnkeep/postgres';
import { checkStore } from 'turnkeep/testing';
import { sql } from '../support/postgres.js';
import { expect, failure } from './fixtures.js';
import { ask, Line, said, shown, test, user } from './servers.js';

const bytes = (text: string) => new TextEncoder().encode(text);

for (const backend of ['pg', 'PGlite'] as const) {
  test.describe(backend, () => {
    test.use({ backend });
    test('postgresStore keeps the promises of a store', async ({ store }) => {
      expect(await checkStore(store())).toEqual([]);
    });
  });
}

test('many that start at once make the schema once', async ({ pool, database }) => {
  const stores = Array.from({ length: 12 }, () => postgresStore(pool()));
  await Promise.all(stores.map((store) => store.list()));
  expect(await sql(database, 'select * from turnkeep.version')).toEqual([{ version: 1 }]);
});

test('the printed schema serves a role that can create nothing', async ({
  shop,
  pool,
  database,
}) => {
  const role = new URL(database).pathname.slice(1);
  await sql(
    database,
    `${schema}; create role ${role}; grant usage on schema turnkeep to ${role};
    grant select, insert, update, delete on all tables in schema turnkeep to ${role}`,
  );
  const chats = shop.open(postgresStore(pool({ options: `-c role=${role}` })));
  await (await chats.answer('c', await ask(chats, 'refund'), true, { user })).result;
  expect(shop.runs).toHaveLength(1);
});

test('a newer schema is refused', async ({ shop, pool, database }) => {
  await sql(database, `${schema}; update turnkeep.version set version = 2`);
  const refused = shop.open(postgresStore(pool())).send('c', 'one', { user });
  await expect(refused).rejects.toEqual(failure('newer_format', 'upgrade turnkeep'));
});

test('a warm instance reads only what was appended', async ({ lined }) => {
  const [[a, line], [b]] = [lined(), lined()];
  await (await b.send('c', 'word '.repeat(20_000), { user })).result;
  expect(await said(a)).toHaveLength(2);
  await (await b.send('c', 'two', { user })).result;
  await b.close();
  line.bytesRead.length = 0;
  await (await a.send('c', 'three', { user })).result;
  expect(await said(a)).toHaveLength(6);
  expect(line.bytesRead.reduce((sum, count) => sum + count, 0)).toBeLessThan(5_000);
});

test('a long history is opened in pages, and fails if it changes between them', async ({
  pool,
  shop,
}) => {
  const line = new Line(pool());
  const open = (through: Postgres) =>
    openChat({ ...shop.model, id: 'long', store: postgresStore(through) });
  const first = await open(line.to);
  for (const key of 'abc') first.state().set(key, key.repeat(5 << 20));
  await first.close();

  const second = await open(line);
  expect(Math.max(...line.bytesRead)).toBeLessThan(9 << 20);
  expect(Buffer.compare(second.historyBytes(), first.historyBytes())).toBe(0);
  await second.close();

  line.after = (text) =>
    text.includes('turnkeep.read') &&
    line.to.query('update turnkeep.conversations set edition = 0');
  await expect(open(line)).rejects.toEqual(failure('store'));
});

test('the histories that were used longest ago are evicted', async ({ pool }) => {
  const line = new Line(pool());
  const store = postgresStore(line);
  for (const id of ['a', 'b', 'c']) await store.replace(id, undefined, new Uint8Array(22 << 20));
  const isRead = async (id: string) => {
    await store.load(id);
    return Number(line.bytesRead.at(-1)) > 1_000;
  };
  expect([await isRead('c'), await isRead('b'), await isRead('a')]).toEqual([false, false, true]);
});

test('an idle conversation holds no lease, and keeps no request', async ({
  shop,
  lined,
  database,
}) => {
  const [chats] = lined();
  await ask(chats, 'refund');
  await expect(chats.send('d', ' ', { user })).rejects.toEqual(failure('invalid_input'));
  const rows =
    'select key, held_until, (select count(*) from turnkeep.posts) from turnkeep.conversations';
  await expect
    .poll(() => sql(database, rows))
    .toEqual([{ key: 'u1/c', held_until: null, count: '0' }]);
  await (await chats.send('c', 'two', { user })).result;
  expect(shop.opened.filter(({ id }) => id === 'c')).toHaveLength(2);
});

test('after a backup is restored, a warm instance does not use its stale cache', async ({
  pool,
  database,
}) => {
  const [warm, other] = [postgresStore(pool()), postgresStore(pool())];
  const revision = await warm.replace('c', undefined, bytes('one'));
  await sql(
    database,
    `create table c as table turnkeep.conversations; create table k as table turnkeep.chunks`,
  );
  await warm.append('c', revision, bytes(' two'));
  await sql(
    database,
    `delete from turnkeep.chunks; insert into turnkeep.chunks table k;
    update turnkeep.conversations set (revision, edition, length) = (select revision, edition, length from c)`,
  );
  await other.append('c', await other.append('c', revision, bytes(' six')), bytes(' ten'));
  expect((await warm.load('c'))?.bytes).toEqual(bytes('one six ten'));
});

test('a lapsed question is not listed, and is swept away', async ({ lined, database }) => {
  const [chats] = lined();
  await ask(chats, 'escalate');
  await sql(database, 'update turnkeep.questions set expires_at = 1');
  expect(await chats.pending()).toEqual([]);
  lined();
  await expect.poll(() => sql(database, 'table turnkeep.questions')).toEqual([]);
});

test("a plain chat can answer a server's question, and the server waits for it", async ({
  shop,
  pool,
  lined,
}) => {
  const [chats] = lined();
  const id = await ask(chats, 'refund');
  await chats.close();
  const options = { ...shop.options({ id: 'c', user }), id: 'u1/c', store: postgresStore(pool()) };
  const chat = await openChat(options);
  await chat.answer(id, true).result;
  const turn = lined()[0].send('c', 'two', { user });
  await chat.close();
  expect(await shown(await turn)).toBe('Heard two');
  expect(shop.runs).toHaveLength(1);
});

for (const [name, options] of Object.entries({
  'pools of one connection': { max: 1 },
  'a database whose default is serializable': {
    options: '-c default_transaction_isolation=serializable',
  },
})) {
  test(`instances work on ${name}`, async ({ shop, pool, database }) => {
    await sql(database, schema);
    const both = [1, 2].map(() => shop.open(postgresStore(pool(options))));
    const texts = ['a', 'b', 'c', 'd', 'e'];
    const turns = texts.flatMap((text) =>
      both.map((chats) => chats.send('c', text, { user, id: text })),
    );
    const answers = await Promise.all(turns.map(async (turn) => shown(await turn)));
    expect(answers).toEqual(texts.flatMap((text) => [`Heard ${text}`, `Heard ${text}`]));
  });
}

test('a stop arrives by notification, even after the listening connection broke', async ({
  shop,
  pool,
  database,
}) => {
  const [own, gate] = [pool(), shop.gate('one')];
  const turn = await shop.open(postgresStore(own)).send('c', 'one', { user });
  await gate.reached;
  // Renewals now report no posts, so only a notification can bring the stop.
  await sql(
    database,
    `create or replace function turnkeep.renew(keys text[], holders text[], ms integer)
    returns table (holder text, last_post bigint) language sql as 'select unnest(holders), 0'`,
  );
  const listeners =
    "from pg_stat_activity where query = 'listen turnkeep' and state = 'idle' and datname = current_database()";
  const ended = `select pg_terminate_backend(pid, 5000) as ended ${listeners}`;
  await expect.poll(() => sql(database, ended)).toEqual([{ ended: true }]);
  await expect.poll(() => sql(database, `select ${listeners}`)).toHaveLength(1);
  await shop.open(postgresStore(pool())).cancel('c', { user });
  expect((await turn.result).status).toBe('cancelled');
});

test('a connection that is ended as it opens does not end the process', async ({ pool }) => {
  const message = (type: string, body: string) =>
    `${type}\0\0\0${String.fromCharCode(body.length + 4)}${body}`;
  // A Postgres that is shutting down sends "logged in", "ready" and an error in one packet.
  const packet = message('R', '\0\0\0\0') + message('Z', 'I') + message('E', 'C57P01\0Mgoing\0\0');
  const server = createServer((socket) =>
    socket.once('data', () => socket.end(packet)).on('error', () => {}),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const connectionString = `postgres://postgres@127.0.0.1:${(server.address() as AddressInfo).port}/x`;
  await expect(postgresStore(pool({ connectionString })).list()).rejects.toEqual(failure('store'));
  server.close();
});

test('a silent connection leaves the pool, and a query that timed out is never sent', async ({
  pool,
  database,
}) => {
  const [target, sockets] = [new URL(database), [] as Socket[]];
  const proxy = createServer((socket) => {
    const upstream = connect(Number(target.port), target.hostname);
    for (const end of [socket, upstream]) sockets.push(end.on('error', () => {}));
    socket.pipe(upstream).pipe(socket);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const url = Object.assign(new URL(database), { port: (proxy.address() as AddressInfo).port });
  const store = postgresStore(pool({ connectionString: url.href, max: 1, idleTimeoutMillis: 0 }));
  await store.list();
  for (const socket of sockets) socket.unpipe();

  const errors = await Promise.all(
    [store.list(), store.lease('c')].map((it) => it.catch((error) => error)),
  );
  expect(errors).toEqual(Array(2).fill(failure('store', 'no answer in 10 s')));
  await (await store.lease('c')).release();
  for (const socket of sockets) socket.destroy();
  proxy.close();
});
