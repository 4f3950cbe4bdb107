import type { Store } from '../stores/store.js';

/**
 * Uses an empty store, and gives the promises of `Store` that it broke, which should be none. It
 * refers to nothing outside itself, so that a test can run it in a page.
 */
export async function checkStore(store: Store): Promise<string[]> {
  const bytes = (text: string) => new TextEncoder().encode(text);
  const read = async (id: string) => new TextDecoder().decode((await store.load(id))?.bytes);
  const outcome = (work: Promise<unknown>) =>
    work.then(
      () => 'ok',
      (error) => error.kind,
    );
  const kept: Record<string, boolean> = {};

  kept['an unknown id loads nothing'] = (await store.load('a')) === undefined;
  const created = await store.replace('a', undefined, bytes('0'));
  await store.replace('a/日本語', undefined, bytes('other'));
  const revisions = [created];
  let revision = created;
  for (const letter of 'abcdefghijkl') {
    revision = await store.append('a', revision, bytes(`-${letter}-`).subarray(1, 2));
    revisions.push(revision);
  }
  kept['appends join in order'] = (await read('a')) === '0abcdefghijkl';
  kept['a load gives the last revision'] = (await store.load('a'))?.revision === revision;

  const stale = await Promise.all([
    outcome(store.append('a', created, bytes('x'))),
    outcome(store.replace('a', created, bytes('x'))),
    outcome(store.replace('a', undefined, bytes('x'))),
    outcome(store.append('missing', created, bytes('x'))),
  ]);
  kept['stale writes conflict'] = stale.every((kind) => kind === 'conflict');
  kept['a conflict changes nothing'] = (await read('a')) === '0abcdefghijkl';
  const race = ['1', '2'].map((text) => outcome(store.replace('a', revision, bytes(text))));
  const outcomes = await Promise.all(race);
  kept['one of two racing writes wins'] = `${outcomes.toSorted()}` === 'conflict,ok';
  kept['a replace leaves no old bytes'] = (await read('a')) === `${outcomes.indexOf('ok') + 1}`;

  const lease = await store.lease('a');
  kept['a lease is exclusive'] = (await outcome(store.lease('a'))) === 'in_use';
  const other = store.lease('b').then((lease) => lease.release());
  kept['a lease is for one id'] = (await outcome(other)) === 'ok';
  kept['a lease stops a delete'] = (await outcome(store.delete('a'))) === 'in_use';
  kept['all ids are listed'] = `${(await store.list()).sort()}` === 'a,a/日本語';
  await lease.release();
  await store.delete('a');
  await store.delete('a');
  kept['a delete removes one id'] =
    `${await store.list()}:${await read('a/日本語')}` === 'a/日本語:other';
  revisions.push(await store.replace('a', undefined, bytes('new')));
  kept['no revision is reused'] = new Set(revisions).size === revisions.length;
  kept['deleted bytes stay away'] = (await read('a')) === 'new';

  return Object.keys(kept).filter((promise) => !kept[promise]);
}
