// What `openChats` does on every store. Only on `pg` is `pair` two different instances.

import { AsyncLocalStorage } from 'node:async_hooks';
import { collect, expect, failure, first } from './fixtures.js';
import { ask, BACKENDS, said, shown, test, user } from './servers.js';

for (const backend of BACKENDS) {
  test.describe(backend, () => {
    test.use({ backend });

    test('any instance goes on with a conversation', async ({ pair: [a, b] }) => {
      const turn = await a.send('c', 'one', { user });
      expect((await collect(turn.text)).join('')).toBe('Heard one');
      expect(await (await b.send('c', 'two', { user })).result).toMatchObject({ status: 'done' });
      expect(await said(a)).toEqual(['one', 'Heard one', 'two', 'Heard two']);
    });

    test('a question outlives its process, and a yes runs the call once', async ({
      shop,
      store,
    }) => {
      const turn = await shop.open(store()).send('c', 'refund', { user });
      expect((await turn.result).status).toBe('waiting');
      await shop.close();

      const chats = shop.open(store());
      const [question] = await chats.pending();
      expect(question).toMatchObject({ name: 'refund', conversationId: 'c', user });
      const answer = (verdict: boolean) => chats.answer('c', `${question?.id}`, verdict, { user });
      const [end, again] = [await (await answer(true)).result, await (await answer(true)).result];
      expect(end).toMatchObject({ status: 'done', text: 'Heard the result' });
      expect(again).toMatchObject({ turn: end.turn, text: end.text });
      await expect(answer(false)).rejects.toEqual(
        failure('conflict', 'already answered yes by u1'),
      );
      expect(shop.runs).toHaveLength(1);
      expect(await chats.pending()).toEqual([]);
    });

    test('a message that is sent many times at once has one turn', async ({ shop, pair }) => {
      const send = (at: number, text = 'note') =>
        pair[at % 2 ? 1 : 0].send('c', text, { user, id: 'm1' });
      const turns = await Promise.all([0, 1, 2, 3].map((at) => send(at)));
      expect(await Promise.all(turns.map(shown))).toEqual(Array(4).fill('Heard the result'));
      expect(shop.runs).toHaveLength(1);
      await expect(send(1, 'other')).rejects.toEqual(failure('invalid_input', 'already used'));
    });

    test('a running turn is followed from its start, and a message queues behind it', async ({
      shop,
      pair: [a, b],
    }) => {
      const gate = shop.gate('one');
      await first(await a.send('c', 'one', { user }), 'text');
      const followed = await b.follow('c', { user });
      const queued = await b.send('c', 'two', { user });
      await expect(b.send('c', 'three', { user, ifBusy: 'reject' })).rejects.toEqual(
        failure('busy'),
      );
      gate.open();
      expect([followed && (await shown(followed)), await shown(queued)]).toEqual([
        'Heard one',
        'Heard two',
      ]);
      expect(await said(b)).toEqual(['one', 'Heard one', 'two', 'Heard two']);
    });

    test('following an idle conversation does not open it', async ({ shop, store }) => {
      const before = shop.open(store());
      await (await before.send('c', 'one', { user })).result;
      await before.close();
      const chats = shop.open(store());
      for (const id of ['c', 'none']) expect(await chats.follow(id, { user })).toBeUndefined();
      expect(shop.opened).toHaveLength(1);
    });

    test('a stop names its turn, and may overtake its message', async ({ shop, pair: [a, b] }) => {
      const old = await (await a.send('c', 'one', { user })).result;
      const [two] = [shop.gate('two'), shop.gate('three')];
      const spared = await a.send('c', 'two', { user });
      await b.cancel('c', { user, turn: old.turn });
      await b.cancel('c', { user, messageId: 'late' });
      const [stopped, late] = [
        await b.send('c', 'three', { user }),
        await a.send('c', 'note', { user, id: 'late' }),
      ];
      two.open();
      await first(stopped, 'text');
      await stopped.cancel();
      const ends = await Promise.all([spared, stopped, late].map((turn) => turn.result));
      expect(ends.map(({ status }) => status)).toEqual(['done', 'cancelled', 'cancelled']);
      expect(shop.runs).toEqual([]);
    });

    test('a typed yes counts only for a question that its sender was shown', async ({
      shop,
      pair: [a, b],
    }) => {
      await ask(a, 'refund');
      await (await b.send('c', 'yes', { user, after: 0 })).result;
      expect(shop.runs).toEqual([]);
      await ask(a, 'refund');
      await (await b.send('c', 'yes', { user, after: 3 })).result;
      expect(shop.runs).toHaveLength(1);
    });

    test('of racing answers one wins, and only the approver can give it', async ({
      shop,
      pair: [a, b],
    }) => {
      const id = await ask(a, 'escalate');
      await expect(b.answer('c', id, true, { user })).rejects.toEqual(
        failure('invalid_input', 'staff'),
      );
      const answer = async (chats: typeof a, verdict: boolean) =>
        (await chats.answer('c', id, verdict, { user, as: 'staff' })).result;
      const [no, approved] = await Promise.allSettled([answer(a, false), answer(b, true)]);
      expect([no.status, approved.status].sort()).toEqual(['fulfilled', 'rejected']);
      expect(shop.runs).toHaveLength(approved.status === 'fulfilled' ? 1 : 0);
    });

    test("a user cannot reach another's conversation through a slash in an id", async ({
      shop,
      pair: [a, b],
    }) => {
      const id = await ask(a, 'refund', 'b/c', 'a');
      const other = { user: 'a/b' };
      await expect(b.answer('c', id, true, other)).rejects.toMatchObject({ status: 404 });
      await expect(b.trigger('c', 'ring', other)).rejects.toMatchObject({ status: 404 });
      await expect(b.cancel('c', other)).rejects.toMatchObject({ status: 404 });
      await b.delete('c', other);
      expect([await b.transcript('c', other), await b.list(other), await b.pending(other)]).toEqual(
        [[], [], []],
      );
      await (await b.answer('b/c', id, true, { user: 'a' })).result;
      expect(shop.runs).toMatchObject([{ user: 'a' }]);
    });

    test('a trigger is delivered once', async ({ shop, store, pair: [a, b] }) => {
      await (await a.send('c', 'one', { user })).result;
      for (const chats of [b, a]) await chats.trigger('c', 'ring', { user, id: 't1' });
      await Promise.all([a.close(), b.close()]);
      const entries = await shop.open(store()).transcript('c', { user });
      expect(entries.map(({ role }) => role)).toEqual([
        'user',
        'assistant',
        'trigger',
        'assistant',
      ]);
    });

    test('a delete ends the turn, and no retry brings the conversation back', async ({
      shop,
      store,
      pair: [a, b],
    }) => {
      await ask(a, 'escalate');
      shop.gate('two');
      const turn = await a.send('c', 'two', { user, id: 'm2' });
      await b.delete('c', { user });
      expect((await turn.result).error?.message).toContain('deleted');
      await shop.close();
      const chats = shop.open(store());
      await expect(chats.send('c', 'two', { user, id: 'm2' })).rejects.toMatchObject({
        status: 410,
      });
      expect([await said(chats), await chats.list({ user }), await chats.pending()]).toEqual([
        [],
        [],
        [],
      ]);
    });

    test('lists and questions come in pages', async ({ pair: [a, b] }) => {
      const ids = ['c1', 'ü 2', "c'3", 'c4', 'c5'];
      for (const id of ids) await ask(a, id === 'c4' ? 'refund' : 'escalate', id);
      await ask(a, 'escalate', 'c6', 'u2');
      async function pages<T extends { cursor: string }>(get: (after?: string) => Promise<T[]>) {
        const all = [await get()];
        while (all.at(-1)?.length === 2) all.push(await get(all.at(-1)?.[1]?.cursor));
        return all;
      }
      const staff = await pages((after) => b.pending({ approver: 'staff', limit: 2, after }));
      expect(staff.map((page) => page.map((it) => it.conversationId))).toEqual([
        ['c1', 'ü 2'],
        ["c'3", 'c5'],
        ['c6'],
      ]);
      expect(await b.pending({ user: 'u2' })).toHaveLength(1);
      const listed = (await pages((after) => b.list({ user, limit: 2, after }))).flat();
      expect(listed.map(({ id }) => id)).toEqual([...ids].reverse());
      expect(listed[1]).toMatchObject({ title: 'refund' });
    });

    test('close waits for a turn, also for one that it only follows', async ({
      shop,
      pair: [a, b],
    }) => {
      const gate = shop.gate('one');
      const turns = [await a.send('c', 'one', { user }), await b.send('c', 'two', { user })];
      const closed = Promise.all([b.close(), a.close()]);
      await expect(a.send('d', 'hi', { user })).rejects.toEqual(failure('closed'));
      gate.open();
      await closed;
      expect(await Promise.all(turns.map(shown))).toEqual(['Heard one', 'Heard two']);
    });

    test('the next instance finishes the turns that close cut short', async ({ shop, store }) => {
      const [gate, old] = [shop.gate('one'), shop.open(store())];
      const turn = await old.send('c', 'one', { user });
      await gate.reached;
      await old.send('c', 'two', { user });
      await old.close({ drainMs: 0 });
      expect((await turn.result).error?.kind).toBe('closed');
      gate.open();
      const next = shop.open(store());
      await expect
        .poll(() => said(next))
        .toEqual(expect.arrayContaining(['Heard one', 'Heard two']));
    });

    test('waitUntil is given all that a request leaves running', async ({ shop, store }) => {
      const work: Promise<unknown>[] = [];
      const chats = shop.open(store(), { waitUntil: (it) => void work.push(it) });
      await chats.send('c', 'one', { user });
      await Promise.all(work);
      expect(await said(chats)).toEqual(['one', 'Heard one']);
      await chats.trigger('c', 'ring', { user });
      await Promise.all(work);
      expect(await said(chats)).toHaveLength(4);
      // It would be in use if the lease were still held.
      await (await store().lease('u1/c')).release();
    });

    test('a message that is refused since `options` fails is never run', async ({
      shop,
      store,
    }) => {
      let isAllowed = false;
      const chats = shop.open(store(), {
        options: (address) =>
          isAllowed ? shop.options(address) : Promise.reject(new Error('over quota')),
      });
      await expect(chats.send('c', 'note', { user })).rejects.toEqual(
        failure('config', 'over quota'),
      );
      isAllowed = true;
      await (await chats.send('c', 'two', { user })).result;
      expect(await said(chats)).toEqual(['two', 'Heard two']);
    });

    test("a turn runs in its sender's async context, and an approver's in none", async ({
      shop,
      store,
    }) => {
      const [context, seen] = [new AsyncLocalStorage<string>(), new Set<string>()];
      const chats = context.run('boot', () => shop.open(store()));
      async function during(name: string, work: () => Promise<unknown>) {
        seen.clear();
        shop.onCall = (where) => seen.add(`${where} ${context.getStore()}`);
        await context.run(name, work);
        return [...seen].filter((it) => it !== 'options undefined');
      }
      let id = '';
      const asking = await during('user', async () => {
        id = await ask(chats, 'escalate');
      });
      expect(asking).toEqual(['options user', 'model user']);
      const answer = async () => (await chats.answer('c', id, true, { user, as: 'staff' })).result;
      expect(await during('staff', answer)).toEqual(['escalate undefined', 'model undefined']);
    });
  });
}

test.describe('on files', () => {
  test.use({ backend: 'files' });

  test('a second process is refused while the first runs the conversation', async ({
    shop,
    store,
  }) => {
    const [a, b, gate] = [shop.open(store()), shop.open(store()), shop.gate('one')];
    await b.list({ user });
    await a.send('c', 'one', { user });
    await expect(b.send('c', 'no', { user })).rejects.toEqual(failure('in_use'));
    gate.open();
    await a.close();
    await (await b.send('c', 'two', { user })).result;
    expect(await said(b)).toEqual(['one', 'Heard one', 'two', 'Heard two']);
  });

  test('bad input is refused with its cause, and begins nothing', async ({ pair: [chats] }) => {
    const refusals: [() => Promise<unknown>, string][] = [
      [() => chats.send('', 'hi', { user }), '`id`'],
      [() => chats.send('c', 'hi', { user: 'u'.repeat(201) }), '`user`'],
      [() => chats.send('c', 'hi', undefined as never), '`user`'],
      [() => chats.send('c', 'hi', { user, after: -1 }), '`after`'],
      [() => chats.send('c', 'hi', { user, ifBusy: 'wait' as never }), 'wait'],
      [() => chats.send('c', ' ', { user }), 'empty'],
      [() => chats.trigger('c', 'ring', { user, id: 't'.repeat(257) }), '`id`'],
      [() => chats.list({ user, limit: 0 }), '`limit`'],
      [() => chats.pending({ after: '1; drop' }), '`after`'],
      [() => chats.pending({ user: undefined as never }), '`user`'],
      [() => chats.close({ drainMs: Number.NaN }), '`drainMs`'],
    ];
    for (const [call, cause] of refusals)
      await expect(call()).rejects.toEqual(failure('invalid_input', cause));
    await expect(chats.trigger('c', 'ring', { user })).rejects.toMatchObject({ status: 404 });
    expect(await chats.list({ user })).toEqual([]);
  });

  test('the result of a tool that outlives its turn is kept', async ({ shop, pair: [chats] }) => {
    const gate = shop.gate('tool note');
    const turn = await chats.send('c', 'note', { user });
    await gate.reached;
    await turn.cancel();
    expect(await first(turn, 'tool_result')).toMatchObject({ status: 'unknown' });
    await turn.result;
    await chats.follow('c', { user });
    gate.open();
    await chats.close();
    const calls = (await chats.transcript('c', { user })).flatMap((entry) => entry.toolCalls);
    expect(calls).toMatchObject([{ status: 'ok', output: 'done' }]);
  });
});
