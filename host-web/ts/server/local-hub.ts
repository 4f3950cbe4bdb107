// A hub for one process, on any six-method store. What Postgres has in rows is here one record for
// each conversation, stored beside its history.

import { kindOf } from '../error.js';
import type { Lease, Store } from '../stores/store.js';
import { fenced, type Hold, type Hub, VOID } from './hub.js';

const SUFFIX = '/inbox';
const MAX_POSTS = 200;
const LEASE_MS = 15_000;

interface Saved {
  posts: { number: number; tag: string; at: number; body: string }[];
  lastPost: number;
  title: string;
  updatedAt: number;
  pending: { approver: string; expiresAt: number; body: string; place: number }[];
  isDeleted: boolean;
  /** Whether a holder may have left work. */
  isBusy: boolean;
}

interface Entry {
  saved: Saved;
  revision: string | undefined;
  held?: { holder: string; lease: Lease } | undefined;
  dueAt: number;
}

/** @internal */
export function localHub(store: Store): Hub {
  const entries = new Map<string, Entry>();
  const queues = new Map<string, Promise<unknown>>();
  let [loading, lastPlace]: [Promise<void> | undefined, number] = [undefined, 0];

  async function loadAll(): Promise<void> {
    for (const id of (await store.list()).filter((id) => id.endsWith(SUFFIX))) {
      const stored = await store.load(id);
      if (!stored) continue;
      const saved: Saved = JSON.parse(new TextDecoder().decode(stored.bytes));
      entries.set(id.slice(0, -SUFFIX.length), { saved, revision: stored.revision, dueAt: 0 });
      lastPlace = Math.max(lastPlace, ...saved.pending.map(({ place }) => place));
    }
  }

  async function all(): Promise<[string, Entry][]> {
    await loaded();
    return [...entries];
  }

  function loaded(): Promise<void> {
    loading ??= loadAll().catch((error) => {
      loading = undefined;
      throw error;
    });
    return loading;
  }

  /** Runs `work` once all earlier work on the conversation is done. */
  function inTurn<T>(key: string, work: (entry: Entry) => Promise<T>): Promise<T> {
    const result = (queues.get(key) ?? Promise.resolve()).then(async () => {
      await loaded();
      const blank = { posts: [], lastPost: 0, title: '', updatedAt: 0, pending: [] };
      const saved = { ...blank, isDeleted: false, isBusy: false };
      return work(entries.get(key) ?? { saved, revision: undefined, dueAt: 0 });
    });
    const queue: Promise<unknown> = result
      .catch(() => {})
      .then(() => queues.get(key) === queue && queues.delete(key));
    queues.set(key, queue);
    return result;
  }

  async function save(key: string, entry: Entry, changes: Partial<Saved>): Promise<void> {
    const saved = { ...entry.saved, ...changes };
    const bytes = new TextEncoder().encode(JSON.stringify(saved));
    entry.revision = await store
      .replace(key + SUFFIX, entry.revision, bytes)
      .catch(async (error) => {
        // The write may have landed all the same.
        entry.revision = (await store.load(key + SUFFIX))?.revision;
        throw error;
      });
    entry.saved = saved;
    entries.set(key, entry);
  }

  async function take({ key, holder }: Hold, entry: Entry): Promise<boolean> {
    if (entry.held) return false;
    try {
      entry.held = { holder, lease: await store.lease(key) };
      return true;
    } catch (error) {
      if (kindOf(error) === 'in_use') return false;
      throw error;
    }
  }

  async function letGo(entry: Entry): Promise<void> {
    const lease = entry.held?.lease;
    entry.held = undefined;
    await lease?.release();
  }

  const isHeld = ({ key, holder }: Hold) => entries.get(key)?.held?.holder === holder;

  return {
    leaseMs: LEASE_MS,
    post: (hold, tag, request, creates, voids) =>
      inTurn(hold.key, async (entry) => {
        const { posts, lastPost, isDeleted } = entry.saved;
        if (isDeleted) return 'deleted';
        if (!creates && !entry.revision && !(await store.load(hold.key))) return 'missing';
        const isFull = posts.length >= MAX_POSTS;
        if (isFull && (!voids || posts.at(-1)?.body === VOID)) return 'full';
        const post = { number: lastPost + 1, tag, at: Date.now(), body: isFull ? VOID : request };
        await save(hold.key, entry, {
          posts: [...posts, post],
          lastPost: post.number,
          isBusy: true,
        });
        if (isFull) return 'full';
        return (await take(hold, entry)) ? 'taken' : 'posted';
      }),
    posts: (key, after) =>
      inTurn(key, async ({ saved }) =>
        saved.posts
          .filter(({ number }) => number > after)
          .map((post) => ({ ...post, ageMs: Math.max(0, Date.now() - post.at) })),
      ),
    renew: async (holds) =>
      new Map(
        holds.filter(isHeld).map((it) => [it.holder, entries.get(it.key)?.saved.lastPost ?? 0]),
      ),
    release: (hold, retryMs) =>
      inTurn(hold.key, async (entry) => {
        if (!isHeld(hold)) return true;
        if (retryMs === undefined && entry.saved.posts.length > 0) return false;
        if (retryMs === undefined) await save(hold.key, entry, { isBusy: false });
        entry.dueAt = Date.now() + (retryMs ?? 0);
        await letGo(entry);
        return true;
      }),
    async sweep() {
      const holds: Hold[] = [];
      for (const [key, { saved, held, dueAt }] of await all()) {
        if (!saved.isBusy || held || dueAt > Date.now()) continue;
        const hold = { key, holder: crypto.randomUUID() };
        if (await inTurn(key, async (it) => it.saved.isBusy && take(hold, it))) holds.push(hold);
      }
      return holds;
    },
    // Every poster is on the holder's own instance, and has its steps from there.
    async reply(replies) {
      for (const { key, tag } of replies.filter((reply) => reply.isLast && isHeld(reply))) {
        await inTurn(key, (entry) =>
          save(key, entry, { posts: entry.saved.posts.filter((post) => post.tag !== tag) }),
        );
      }
    },
    async replies(cursors) {
      const tags = new Set((await all()).flatMap(([, it]) => it.saved.posts.map(({ tag }) => tag)));
      return new Map(cursors.map(({ tag }) => [tag, { isPosted: tags.has(tag), rows: [] }]));
    },
    listen: () => () => {},

    read: (key) => store.load(key),
    write: (hold, { expected, appends, bytes, listing }) =>
      inTurn(hold.key, async (entry) => {
        if (!isHeld(hold)) throw fenced(hold.key);
        const revision = await (appends && expected !== undefined
          ? store.append(hold.key, expected, bytes)
          : store.replace(hold.key, expected, bytes));
        entry.saved.updatedAt = Date.now();
        if (listing === undefined) return revision;
        const { title, pending }: Pick<Saved, 'title' | 'pending'> = JSON.parse(listing);
        const name = ({ body, approver }: Saved['pending'][0]) => JSON.parse(body).id + approver;
        for (const question of pending) {
          const known = entry.saved.pending.find((old) => name(old) === name(question));
          question.place = known?.place ?? ++lastPlace;
        }
        await save(hold.key, entry, { title: JSON.parse(title), pending });
        return revision;
      }),
    erase: (key) =>
      inTurn(key, async (entry) => {
        if (!entry.revision && !(await store.load(key))) return;
        await letGo(entry);
        await store.delete(key);
        await save(key, entry, {
          posts: [],
          pending: [],
          title: '',
          isDeleted: true,
          isBusy: false,
        });
      }),
    async list(owner, { limit, after }) {
      const cursor = ({ updatedAt, key }: { updatedAt: number; key: string }) =>
        `${String(updatedAt).padStart(15, '0')} ${key}`;
      return (await all())
        .filter(([key, { saved }]) => key.startsWith(`${owner}/`) && !saved.isDeleted)
        .map(([key, { saved }]) => ({ key, title: saved.title, updatedAt: saved.updatedAt }))
        .filter((it) => it.updatedAt > 0 && (after === undefined || cursor(it) < after))
        .sort((a, b) => (cursor(a) < cursor(b) ? 1 : -1))
        .slice(0, limit);
    },
    async pending({ approver, owner, key: only }, { limit, after = '0' }) {
      return (await all())
        .filter(([key]) => (only ?? key) === key && (!owner || key.startsWith(`${owner}/`)))
        .flatMap(([key, { saved }]) => saved.pending.map((row) => ({ key, ...row })))
        .filter((row) => row.expiresAt > Date.now() && row.place > Number(after))
        .filter((row) => approver === undefined || row.approver === JSON.stringify(approver))
        .sort((a, b) => a.place - b.place)
        .slice(0, limit)
        .map(({ key, place, body }) => ({ key, place, question: JSON.parse(body) }));
    },
  };
}
