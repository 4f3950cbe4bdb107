import type { Lease, Store } from '../stores/store.js';

/**
 * Tries a store, and gives the promises of `Store` that it broke, which should be none. It writes
 * only under ids of its own, and deletes them. It cannot see whether a write survives a crash, or
 * whether a lease ends with its holder.
 */
export async function checkStore(store: Store): Promise<string[]> {
  // Nothing here may refer to anything outside, so that a test can run it in a page.
  const broken: string[] = [];
  const prefix = `check-${Math.random().toString(36).slice(2)}-`;
  const bytes = (text: string) => new TextEncoder().encode(text);
  const read = async (id: string) => new TextDecoder().decode((await store.load(id))?.bytes);
  const outcome = (work: () => Promise<unknown>): Promise<string> =>
    (async () => work())().then(
      () => 'ok',
      (error) => String(error?.kind),
    );
  const oneWins = (outcomes: string[], loss: string) => `${[...outcomes].sort()}` === `${loss},ok`;

  const [used, leases] = [new Set<string>(), new Map<string, Lease>()];
  async function lease(id: string): Promise<void> {
    used.add(id);
    leases.set(id, await store.lease(id));
  }
  async function release(id: string): Promise<void> {
    await leases.get(id)?.release();
    leases.delete(id);
  }
  /** As a chat does, it takes the lease before it writes. */
  async function create(id: string, text = 'first'): Promise<string> {
    await lease(id);
    return store.replace(id, undefined, bytes(text));
  }

  const promises: Record<string, (id: string) => Promise<boolean>> = {
    'an unknown id loads nothing': async (id) => (await store.load(id)) == null,

    async 'appends join in order'(id) {
      let revision = await create(id, '0');
      for (const letter of 'abcdefghijkl') {
        revision = await store.append(id, revision, bytes(letter));
      }
      return (await read(id)) === '0abcdefghijkl';
    },
    async 'a load gives the last revision'(id) {
      const revision = await store.append(id, await create(id), bytes('more'));
      return typeof revision === 'string' && (await store.load(id))?.revision === revision;
    },
    async 'a replace leaves no old bytes'(id) {
      const revision = await store.append(id, await create(id), bytes('more'));
      await store.replace(id, revision, bytes('new'));
      return (await read(id)) === 'new';
    },
    async 'any bytes come back as they were'(id) {
      // A part of a larger buffer, more than a small column holds, and not text.
      const given = Uint8Array.from({ length: 100_002 }, (_, index) => index).subarray(1, -1);
      await lease(id);
      await store.append(id, await store.replace(id, undefined, given), given);
      return `${(await store.load(id))?.bytes.join()}` === `${given},${given}`;
    },

    async 'a stale write conflicts and changes nothing'(id) {
      const stale = await create(id, 'a');
      await store.append(id, stale, bytes('b'));
      await lease(`${id}-missing`);
      const outcomes = [
        await outcome(() => store.append(id, stale, bytes('x'))),
        await outcome(() => store.replace(id, stale, bytes('x'))),
        await outcome(() => store.replace(id, undefined, bytes('x'))),
        await outcome(() => store.append(`${id}-missing`, stale, bytes('x'))),
      ];
      return outcomes.every((kind) => kind === 'conflict') && (await read(id)) === 'ab';
    },
    async 'one of two racing writes wins'(id) {
      await lease(id);
      for (const write of ['replace', 'append', 'replace'] as const) {
        const revision = (await store.load(id))?.revision as string;
        const kept = write === 'append' ? await read(id) : '';
        const race = ['0', '1'].map((it) => outcome(() => store[write](id, revision, bytes(it))));
        const outcomes = await Promise.all(race);
        if (!oneWins(outcomes, 'conflict')) return false;
        if ((await read(id)) !== kept + outcomes.indexOf('ok')) return false;
      }
      return true;
    },
    async 'no revision is given twice, even after a delete'(id) {
      const first = await create(id);
      const appended = await store.append(id, first, bytes('more'));
      const replaced = await store.replace(id, appended, bytes('first'));
      await release(id);
      await store.delete(id);
      return new Set([first, appended, replaced, await create(id)]).size === 4;
    },

    async 'a lease is exclusive'(id) {
      const race = await Promise.all([outcome(() => lease(id)), outcome(() => lease(id))]);
      return oneWins(race, 'in_use') && (await outcome(() => lease(id))) === 'in_use';
    },
    async 'a lease is for one id'(id) {
      await lease(id);
      return (await outcome(() => lease(`${id}-other`))) === 'ok';
    },
    async 'a released lease can be taken again'(id) {
      await lease(id);
      await release(id);
      return (await outcome(() => lease(id))) === 'ok';
    },
    async 'a lease stops a delete'(id) {
      await create(id, 'kept');
      return (await outcome(() => store.delete(id))) === 'in_use' && (await read(id)) === 'kept';
    },

    async 'ids are kept apart and listed as they were given'(id) {
      const ids = ['a', 'A', 'a ', 'á', 'a/日本語', "%'_"].map((name) => `${id}-${name}`);
      for (const own of ids) await create(own, own);
      const listed = (await store.list()).filter((other) => other.startsWith(`${id}-`));
      const texts = await Promise.all(ids.map(read));
      return `${texts}` === `${ids}` && `${listed.sort()}` === `${ids.sort()}`;
    },
    async 'a delete removes one id for good'(id) {
      await store.append(id, await create(id, 'old'), bytes('er'));
      await create(`${id}-other`, 'other');
      await release(id);
      await store.delete(id);
      await store.delete(id);
      const isGone = (await store.load(id)) == null && !(await store.list()).includes(id);
      await create(id, 'new');
      return isGone && (await read(id)) === 'new' && (await read(`${id}-other`)) === 'other';
    },
  };

  for (const [place, [promise, isKept]] of Object.entries(promises).entries()) {
    try {
      if (!(await isKept(prefix + place))) broken.push(promise);
    } catch (error) {
      broken.push(`${promise} (it threw: ${Object(error).message ?? error})`);
    }
    for (const id of used) await outcome(() => release(id));
    for (const id of used) await outcome(() => store.delete(id));
    used.clear();
  }
  return broken;
}
