import { checkStore } from 'turnkeep/testing';
import { call, expect, loadPackage, NO, test } from './fixtures.js';

test.beforeEach(({ page, packageUrl }) => loadPackage(page, packageUrl));

test('indexedDbStore passes checkStore', async ({ page }) => {
  const store = await page.evaluateHandle(() => turnkeep.indexedDbStore());
  expect(await store.evaluate(checkStore)).toEqual([]);
});

test('an append writes only its own bytes, with strict durability', async ({ page }) => {
  const writes = await page.evaluate(async () => {
    const store = turnkeep.indexedDbStore();
    const revision = await store.replace('a', undefined, new Uint8Array(1000));
    const writes: unknown[] = [];
    const { put } = IDBObjectStore.prototype;
    IDBObjectStore.prototype.put = function (value, key) {
      if (value.buffer) writes.push([value.buffer.byteLength, this.transaction.durability]);
      return put.call(this, value, key);
    };
    await store.append('a', revision, new Uint8Array(1000).subarray(0, 3));
    return writes;
  });
  expect(writes).toEqual([[3, 'strict']]);
});

test('a replace that fails halfway leaves the old bytes', async ({ page }) => {
  const after = await page.evaluate(async () => {
    const store = turnkeep.indexedDbStore();
    const revision = await store.replace('a', undefined, Uint8Array.of(1));
    IDBObjectStore.prototype.put = () => {
      throw new DOMException('no room', 'QuotaExceededError');
    };
    const error = await store.replace('a', revision, Uint8Array.of(2)).catch((error) => error);
    return [error.kind, error.message, [...((await store.load('a'))?.bytes ?? [])]];
  });
  expect(after).toEqual(['store', expect.stringContaining('no room'), [1]]);
});

test('the store does not block the deletion of its database, and works afterwards', async ({
  page,
}) => {
  const ids = await page.evaluate(async () => {
    const store = turnkeep.indexedDbStore({ name: 'mine' });
    await store.replace('old', undefined, Uint8Array.of(1));
    await new Promise((resolve) =>
      indexedDB.deleteDatabase('mine').addEventListener('success', resolve),
    );
    await store.replace('new', undefined, Uint8Array.of(1));
    return store.list();
  });
  expect(ids).toEqual(['new']);
});

test('without Web Locks, the error says to use https', async ({ page }) => {
  await page.evaluate(() => Reflect.deleteProperty(Navigator.prototype, 'locks'));
  await expect(page.evaluate(() => turnkeep.indexedDbStore())).rejects.toThrow('over https');
});

test('a tool that a reload cut off is unknown, and does not run again', async ({
  page,
  mock,
  packageUrl,
}) => {
  await mock.reply(call('pay'), { text: 'I cannot tell' });
  const options = { apiKey: 'test-key', baseUrl: mock.url, id: 'trip' };
  const key = await page.evaluate(
    (options) =>
      new Promise((started) => {
        const run = (_: unknown, call: { idempotencyKey: string }) =>
          new Promise(() => started(call.idempotencyKey));
        const tools = { pay: { description: 'Pays', run } };
        const store = turnkeep.indexedDbStore();
        void turnkeep.openChat({ ...options, store, tools }).then((chat) => chat.send('Pay'));
      }),
    options,
  );
  await loadPackage(page, packageUrl);
  const after = await page.evaluate(async (options) => {
    let runs = 0;
    const tools = { pay: { description: 'Pays', run: () => runs++ } };
    const chat = await turnkeep.openChat({ ...options, store: turnkeep.indexedDbStore(), tools });
    const { status } = await chat.send('Did it work?').result;
    return { status, runs, keys: chat.unsettled().map((call) => call.idempotencyKey) };
  }, options);
  expect(after).toEqual({ status: 'done', runs: 0, keys: [key] });
});

test('a question outlasts a reload, and its yes runs once', async ({ page, mock, packageUrl }) => {
  await mock.reply(call('refund', { item: 'the kettle', cents: 2500 }), { text: 'Refunded' });
  await mock.decide(NO);
  async function visit(answer: string | undefined) {
    await loadPackage(page, packageUrl);
    return page.evaluate(
      async ({ baseUrl, answer }) => {
        const { confirmed, indexedDbStore, openChat } = turnkeep;
        let runs = 0;
        const chat = await openChat({
          ...{ apiKey: 'test-key', baseUrl, id: 'order', store: indexedDbStore() },
          onPermission: 'later',
          tools: {
            refund: {
              description: 'Refunds',
              run: () => ++runs,
              when: confirmed({ ask: true }),
              describe: (a) => `Refund ${a.cents} cents for ${a.item}`,
            },
          },
        });
        const { status } = await chat.send('Refund the kettle', { id: 'm7', after: 6 }).result;
        const { pending } = chat.view().getSnapshot();
        const text = answer && (await chat.answer(answer, true, { by: 'u1' }).result).text;
        return { status, pending, text, runs };
      },
      { baseUrl: mock.url, answer },
    );
  }
  const { status, pending } = await visit(undefined);
  expect([status, pending[0]?.title]).toEqual(['waiting', 'Refund 2500 cents for the kettle']);
  expect(await visit(pending[0]?.id)).toEqual({ status, pending, text: 'Refunded', runs: 1 });
  expect(await visit(pending[0]?.id)).toEqual({ status, pending: [], text: 'Refunded', runs: 0 });
});
