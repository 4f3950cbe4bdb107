// What `openChats` does on every store. On `pg`, the two of a pair are different instances.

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
  });
}
