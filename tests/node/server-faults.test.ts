// Instances on one Postgres that die, stall and race. None of them gets any notification.

import { AsyncLocalStorage } from 'node:async_hooks';
import pg from 'pg';
import { memoryStore, openChat, type Tool } from 'turnkeep';
import { postgresStore } from 'turnkeep/postgres';
import type { Chats } from 'turnkeep/server';
import { sql } from '../support/postgres.js';
import { apart, gemini, SMALL_MEMORY } from './apart.js';
import { expect, failure, first, Gate } from './fixtures.js';
import { ask, Line, said, shown, stores, test, user } from './servers.js';

const expireLeases = (database: string) =>
  sql(database, 'update turnkeep.conversations set held_until = now() where holder is not null');

/** Holds the instance up just before, or just after, it stores the start of a tool. */
function atToolStart(line: Line, when: 'before' | 'after'): Gate {
  const gate = new Gate();
  line[when] = (_, values) => stores('tool_start', values) && gate.pass();
  return gate;
}

async function statuses(chats: Chats): Promise<unknown[]> {
  const entries = await chats.transcript('c', { user });
  return entries.flatMap((entry) => entry.toolCalls).map(({ status }) => status);
}

const CORRECTIONS: Record<string, (chats: Chats) => Promise<unknown>> = {
  'a message': (chats) => chats.send('c', 'no, wait', { user }),
  'a stop': (chats) => chats.cancel('c', { user, turn: 1 }),
  'a message that is rejected': (chats) => chats.send('c', 'no', { user, ifBusy: 'reject' }),
  'an invalid message': (chats) => chats.send('c', 7 as never, { user }),
};

for (const [name, correct] of Object.entries(CORRECTIONS)) {
  test(`${name} voids a yes, though the holder has not heard of it`, async ({ shop, lined }) => {
    const [[a, line], [b, other]] = [lined(), lined()];
    const id = await ask(a, 'refund');
    const [start, posted, renewal] = [atToolStart(line, 'before'), new Gate(), new Gate()];
    const turn = await a.answer('c', id, true, { user });
    await start.reached;
    // The holder learns of new posts when it renews its lease, so that is held up.
    line.after = (text) => text.includes('renew') && renewal.pass();
    other.after = (text) => text.includes('turnkeep.post(') && posted.pass();
    await renewal.reached;
    const corrected = correct(b).catch(() => {});
    await posted.reached;
    start.open();
    expect(await first(turn, 'tool_result')).toMatchObject({ status: 'refused' });
    for (const gate of [posted, renewal]) gate.open();
    await corrected;
    expect(shop.runs).toEqual([]);
  });

  test(`${name} voids a yes in the queue, though the holder then dies`, async ({
    shop,
    lined,
    database,
  }) => {
    const [[a, line], [b]] = [lined(), lined()];
    const id = await ask(a, 'refund');
    // A trigger's turn leaves the question open.
    const busy = new Gate();
    shop.onCall = (where) => where === 'model' && busy.pass();
    await a.trigger('c', 'ring', { user });
    await busy.reached;
    const turn = await b.answer('c', id, true, { user });
    await correct(b).catch(() => {});
    // Wait until the holder has handled the correction and removed its post. Only an ordinary
    // message keeps its post, as it waits for its own turn.
    await (await b.follow('c', { user }))?.[Symbol.asyncIterator]().next();
    const left = "select from turnkeep.posts where body ~ 'void|stop|reject'";
    await expect.poll(() => sql(database, left)).toEqual([]);
    line.isCut = true;
    await expireLeases(database);
    busy.open();
    expect(await first(turn, 'tool_result')).toMatchObject({ status: 'refused' });
    expect(shop.runs).toEqual([]);
  });
}

test("a message voids a handler's yes, though the holder has not heard of it", async ({
  shop,
  pool,
  lined,
}) => {
  const [line, [b, other], posted] = [new Line(pool()), lined(), new Gate()];
  const start = atToolStart(line, 'before');
  const chat = await openChat({
    ...shop.options({ id: 'c', user }),
    rules: { note: 'ask' },
    onPermission: () => true,
    store: postgresStore(line),
    id: `${user}/c`,
  });
  const turn = chat.send('note');
  await start.reached;
  other.after = (text) => text.includes('turnkeep.post(') && posted.pass();
  const corrected = b.send('c', 'no, wait', { user });
  await posted.reached;
  start.open();
  expect(await first(turn, 'tool_result')).toMatchObject({ status: 'refused' });
  await chat.close();
  posted.open();
  await corrected;
  expect(shop.runs).toEqual([]);
});

test('a repeat of the yes itself voids nothing', async ({ shop, lined }) => {
  const [[a, line], [b]] = [lined(), lined()];
  await ask(a, 'refund');
  const start = atToolStart(line, 'before');
  const turn = await a.send('c', 'yes', { user, id: 'm2' });
  await start.reached;
  await b.send('c', 'yes', { user, id: 'm2' });
  start.open();
  await turn.result;
  expect(shop.runs).toHaveLength(1);
});

test('what was accepted survives the death of every instance', async ({
  shop,
  lined,
  database,
}) => {
  const [a, line] = lined();
  const [id, gate] = [await ask(a, 'escalate'), shop.gate('one')];
  await a.send('c', 'one', { user });
  await gate.reached;
  await a.send('c', 'two', { user });
  await a.answer('c', id, true, { user, as: 'staff' });
  await (await a.send('c', 'note', { user })).cancel();
  await a.trigger('c', 'ring', { user });
  await a.follow('c', { user });
  line.isCut = true;
  await expireLeases(database);
  gate.open();

  const [b] = lined();
  await expect.poll(() => said(b)).toContain('note');
  await b.close();
  const entries = await b.transcript('c', { user });
  const prompts = entries.filter(({ role }) => role === 'user' || role === 'trigger');
  expect(prompts.map(({ text }) => text).sort()).toEqual([
    'escalate',
    'note',
    'one',
    'ring',
    'two',
  ]);
  expect(await said(b)).toContain('Heard two');
  expect(shop.runs).toMatchObject([{ name: 'escalate' }]);
});

test('more messages than the queue takes are all answered, if they were accepted', async ({
  shop,
  lined,
  database,
}) => {
  const [[a, line], [b], gate] = [lined(), lined(), shop.gate('one')];
  await a.send('c', 'one', { user });
  line.isCut = true;
  // No holder replies, so each message counts as accepted after five seconds.
  const texts = Array.from({ length: 40 }, (_, at) => `message ${at}`);
  const turns = await Promise.all(texts.map((text) => b.send('c', text, { user })));
  await expireLeases(database);
  gate.open();
  expect(await Promise.all(turns.map(shown))).toEqual(texts.map((text) => `Heard ${text}`));
});

test('a flood is refused, and a stop in it still voids the yes', async ({ shop, lined }) => {
  const [[a, line], [b]] = [lined(), lined()];
  const id = await ask(a, 'refund');
  const [start, renewal] = [atToolStart(line, 'before'), new Gate()];
  const turn = await a.answer('c', id, true, { user });
  await start.reached;
  line.after = (text) => text.includes('renew') && renewal.pass();
  await renewal.reached;
  const flood = Array.from({ length: 200 }, () => b.follow('c', { user }));
  await expect(Promise.all(flood)).rejects.toEqual(failure('limit'));
  await expect(b.cancel('c', { user })).rejects.toEqual(failure('limit'));
  start.open();
  expect(await first(turn, 'tool_result')).toMatchObject({ status: 'refused' });
  renewal.open();
  expect(shop.runs).toEqual([]);
});

test('a follower gets the resumed turn after the holder dies', async ({
  shop,
  lined,
  database,
}) => {
  const [[a, line], [b], gate] = [lined(), lined(), shop.gate('one')];
  await a.send('c', 'one', { user, id: 'm1' });
  const turn = await b.send('c', 'one', { user, id: 'm1' });
  await first(turn, 'text');
  line.isCut = true;
  await expireLeases(database);
  gate.open();
  expect(await shown(turn)).toBe('Heard one');
  expect(await turn.result).toMatchObject({ status: 'done' });
});

test('a follower keeps up with a turn of many minutes, and with replies that are lost', async ({
  shop,
  lined,
  database,
}) => {
  const [[a], [b], gate] = [lined(), lined(), shop.gate('one')];
  await a.send('c', 'one', { user, id: 'm1' });
  const turn = await b.send('c', 'one', { user, id: 'm1' });
  await first(turn, 'text');
  await sql(database, "update turnkeep.replies set at = now() - interval '1 hour'");
  await sql(database, "select turnkeep.sweep('nobody', 1000, 0)");
  expect(await sql(database, 'delete from turnkeep.replies returning tag')).not.toEqual([]);
  gate.open();
  expect(await shown(turn)).toBe('Heard one');
});

test('a lease is renewed while its turn runs', async ({ shop, lined, database }) => {
  shop.gate('one');
  await lined(60_000)[0].send('c', 'one', { user });
  await sql(database, 'update turnkeep.conversations set held_until = turnkeep.from_now(30000)');
  const renewed = 'select from turnkeep.conversations where held_until > turnkeep.from_now(30000)';
  await expect.poll(() => sql(database, renewed)).toHaveLength(1);
});

test('a correction counts even if it is refused since `options` fails', async ({
  shop,
  lined,
  pool,
  database,
}) => {
  const [a, line] = lined();
  const id = await ask(a, 'refund');
  const start = atToolStart(line, 'before');
  await a.answer('c', id, true, { user });
  await start.reached;
  const broken = shop.open(postgresStore(pool()), {
    options: () => Promise.reject(new Error('down')),
  });
  line.isCut = true;
  await expireLeases(database);
  await expect(broken.send('c', 'no, wait', { user })).rejects.toThrow('down');
  await broken.close({ drainMs: 0 });
  const [b] = lined();
  await (await b.answer('c', id, true, { user })).result;
  expect([shop.runs, await statuses(b)]).toEqual([[], ['refused']]);
});

test('a queued message is answered after a trap in the wasm', async () => {
  const work = async () => {
    const [{ memoryStore }, { openChats }] = [
      await import('turnkeep'),
      await import('turnkeep/server'),
    ];
    let release = () => {};
    const released = new Promise<void>((resolve) => {
      release = resolve;
    });
    const exhaust: Tool = {
      description: 'Runs the wasm out of memory',
      run: (_, { state }) => released.then(() => state.set('large', 'a'.repeat(20_000_000))),
    };
    const options = () => ({ apiKey: 'test-key', fetch: gemini, tools: { exhaust } });
    const chats = openChats({ store: memoryStore(), options });
    await chats.send('c', 'call exhaust', { user: 'u1' });
    const queued = await chats.send('c', 'Hi', { user: 'u1' });
    release();
    const { status, turn } = await queued.result;
    await chats.close();
    return { status, turn };
  };
  // Turn 2 resumes the one that the trap cut short.
  expect(await apart(null, work, { flags: SMALL_MEMORY })).toEqual({
    status: 'done',
    turn: 3,
  });
});

test('a holder that stalled past its lease starts no tool', async ({ shop, lined, database }) => {
  const [[a, line], [b]] = [lined(), lined()];
  const id = await ask(a, 'refund');
  const stall = atToolStart(line, 'before');
  line.after = (text) => text.includes('renew') && stall.pass();
  const late = await a.answer('c', id, true, { user });
  await stall.reached;
  await expireLeases(database);
  await (await b.answer('c', id, true, { user })).result;
  stall.open();
  expect(await late.result).toMatchObject({ status: 'done' });
  expect(shop.runs).toHaveLength(1);
  expect(await statuses(b)).toEqual(['ok']);
});

test('a call whose holder was cut off stays unknown, and a repeat gets its key', async ({
  shop,
  lined,
  database,
}) => {
  const [[a, line], [b], gate] = [lined(), lined(), shop.gate('tool refund')];
  const id = await ask(a, 'refund');
  await a.answer('c', id, true, { user });
  await gate.reached;
  line.isCut = true;
  await expireLeases(database);
  gate.open();
  await (await b.answer('c', id, true, { user })).result;
  expect(await statuses(b)).toEqual(['unknown']);
  // The same words straight away would count as the first message, sent again.
  await (await b.send('c', 'Nothing came', { user })).result;
  await (await b.answer('c', await ask(b, 'refund'), true, { user })).result;
  expect(shop.runs).toEqual([shop.runs[0], shop.runs[0]]);
});

test('a call still runs once if replies from Postgres are lost', async ({ shop, lined }) => {
  const [chats, line] = lined();
  const id = await ask(chats, 'refund');
  const lost = new Set<string>();
  line.after = (text, values) => {
    const isCheck = lost.size > 0 && text.includes('posts_after');
    if (lost.has(text) || !(isCheck || stores('tool_start', values))) return;
    lost.add(text);
    throw new Error('the connection broke');
  };
  await (await chats.answer('c', id, true, { user })).result;
  expect([lost.size, shop.runs.length, await statuses(chats)]).toEqual([2, 1, ['ok']]);
});

test('a turn that was posted from elsewhere or swept up has an empty async context', async ({
  shop,
  lined,
  database,
}) => {
  const [context, seen] = [new AsyncLocalStorage<string>(), [] as unknown[]];
  const [[a, line], [b]] = context.run('boot', () => [lined(), lined()] as const);
  const [one, two] = [shop.gate('one'), shop.gate('two')];
  shop.onCall = (where) => where === 'model' && seen.push(context.getStore());
  await context.run('first', () => a.send('c', 'one', { user }));
  await context.run('second', () => b.send('c', 'two', { user }));
  one.open();
  await two.reached;
  line.isCut = true;
  await expireLeases(database);
  two.open();
  await (await context.run('third', () => b.send('c', 'three', { user }))).result;
  expect(seen).toEqual(['first', undefined, undefined, 'third']);
});

test('a database that is down acknowledges nothing and runs no tool, and work resumes after', async ({
  shop,
  cluster,
}) => {
  // The pool has no `error` listener, so the store must add one or the process would crash.
  const pool = new pg.Pool({ connectionString: cluster.url });
  const [chats, gate] = [shop.open(postgresStore(pool)), new Gate()];
  const id = await ask(chats, 'refund', 'd');
  shop.onCall = (where) => where === 'model' && gate.pass();
  const turn = await chats.send('c', 'note', { user });
  await gate.reached;

  await cluster.stop('immediate');
  gate.open();
  await first(turn, 'tool_call');
  const requests = [
    chats.send('d', 'yes', { user }),
    chats.answer('d', id, true, { user }),
    chats.trigger('d', 'ring', { user }),
    chats.cancel('c', { user }),
    chats.delete('d', { user }),
    chats.list({ user }),
  ];
  const errors = await Promise.all(requests.map((request) => request.catch((error) => error)));
  expect(errors).toEqual(requests.map(() => failure('store', 'Postgres failed')));
  expect(shop.runs).toEqual([]);

  await cluster.start();
  expect(await turn.result).toMatchObject({ status: 'done' });
  await (await chats.answer('d', id, true, { user })).result;
  expect(shop.runs.map(({ name }) => name)).toEqual(['note', 'refund']);
  await chats.close();
  await pool.end();
});

test('an instance that stalls as it takes a request gets the turn that another ran', async ({
  lined,
  database,
}) => {
  const [a, line] = lined();
  const [stall, renewal] = [new Gate(), new Gate()];
  line.after = (text) => text.startsWith('select turnkeep.post(') && stall.pass();
  const sent = a.send('c', 'one', { user });
  await stall.reached;
  await expireLeases(database);
  const [b] = lined();
  await expect.poll(() => said(b)).toEqual(['one', 'Heard one']);
  await b.close();

  // `a` finds no work and releases the lease, before a renewal tells it that the lease was lost.
  line.before = (text) => text.includes('renew') && renewal.pass();
  line.after = (text) => text.includes('turnkeep.release(') && setImmediate(renewal.open);
  stall.open();
  expect(await shown(await sent)).toBe('Heard one');
});

for (const statement of ['turnkeep.read(', 'turnkeep.write(']) {
  test(`a reply ends if ${statement}) keeps failing, and its message is kept`, async ({
    lined,
  }) => {
    const [[earlier], [a, line]] = [lined(), lined(1_500)];
    await (await earlier.send('c', 'one', { user })).result;
    await earlier.close();
    line.before = (text) => text.includes(statement) && Promise.reject(new Error('bad disk'));
    const error = await a.send('c', 'two', { user }).then(
      async ({ result }) => (await result).error,
      (error) => error,
    );
    expect(error).toMatchObject({ kind: 'store', message: expect.stringContaining('bad disk') });
    line.before = undefined;
    await expect.poll(() => said(a)).toEqual(['one', 'Heard one', 'two', 'Heard two']);
  });
}

test('closing does not wait for refusals that cannot be stored', async ({ shop, pool }) => {
  const [line, storing] = [new Line(pool()), new Gate()];
  const options = () => Promise.reject(new Error('over quota'));
  const chats = shop.open(postgresStore(line), { options });
  line.before = (text) => text.startsWith('select turnkeep.reply(') && storing.pass();
  const sent = chats.send('c', 'one', { user });
  await storing.reached;
  line.isCut = true;
  storing.open();
  await chats.close({ drainMs: 0 });
  expect((await (await sent).result).error).toEqual(expect.objectContaining({ kind: 'closed' }));
});

test('a request that arrives just after a conversation failed to open is refused too', async ({
  shop,
  pool,
  database,
}) => {
  const [line, releasing] = [new Line(pool()), new Gate()];
  const options = () => Promise.reject(new Error('over quota'));
  const chats = shop.open(postgresStore(line), { options });
  const refused = (text: string) =>
    expect(chats.send('c', text, { user })).rejects.toEqual(failure('config', 'over quota'));
  await refused('one');
  // The pause before the next try is as long as the oldest post has waited.
  await sql(database, "update turnkeep.posts set at = at - interval '1 day'");
  await expect
    .poll(() => sql(database, 'select from turnkeep.conversations where holder is null'))
    .toHaveLength(1);
  line.before = (text) => text.includes('turnkeep.release(') && releasing.pass();
  await refused('two');
  await releasing.reached;
  line.after = (text) => text.startsWith('select turnkeep.post(') && releasing.open();
  await refused('three');
});

test('a lease that cannot be taken does not keep other conversations from resuming', async ({
  shop,
}) => {
  const store = memoryStore();
  const [before, gate] = [shop.open(store), shop.gate('one')];
  for (const id of ['c', 'd']) await before.send(id, 'one', { user });
  await before.close({ drainMs: 0 });
  gate.open();
  const lease = (key: string) =>
    key.endsWith('/d') ? Promise.reject(new Error('too many files')) : store.lease(key);
  const after = shop.open({ ...store, lease });
  await expect.poll(() => said(after)).toEqual(['one', 'Heard one']);
});
