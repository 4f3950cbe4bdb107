// A hub for one process, on any six-method store. What Postgres has in rows is here one record for
// each conversation, stored beside its history.

import { kindOf } from '../error.js';
import { readTranscript } from '../open.js';
import { inUse } from '../stores/shared.js';
import type { Lease, Store } from '../stores/store.js';
import {
  fenced,
  type Hold,
  type Hub,
  listCursor,
  type Posted,
  type Reply,
  VOID,
  warnPutOff,
} from './hub.js';

const SUFFIX = '/inbox';
const MAX_POSTS = 200;
const LEASE_MS = 15_000;

interface Listed {
  approver: string;
  expiresAt: number;
  body: string;
  place: number;
}

interface Saved {
  posts: { number: number; tag: string; at: number; body: string }[];
  lastPost: number;
  title: string;
  updatedAt: number;
  pending: Listed[];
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

function blank(): Entry {
  const saved = { posts: [], lastPost: 0, title: '', updatedAt: 0, pending: [] };
  return { saved: { ...saved, isDeleted: false, isBusy: false }, revision: undefined, dueAt: 0 };
}

/** @internal */
export function localHub(store: Store): Hub {
  const entries = new Map<string, Entry>();
  const queues = new Map<string, Promise<unknown>>();
  let [loading, lastPlace]: [Promise<void> | undefined, number] = [undefined, 0];

  async function loadAll(): Promise<void> {
    for (const id of (await store.list()).filter((id) => id.endsWith(SUFFIX))) {
      await load(id.slice(0, -SUFFIX.length), blank());
    }
  }

  async function load(key: string, entry: Entry): Promise<void> {
    const stored = await store.load(key + SUFFIX);
    if (!stored || stored.revision === entry.revision) return;
    entry.saved = JSON.parse(new TextDecoder().decode(stored.bytes));
    entry.revision = stored.revision;
    entries.set(key, entry);
    lastPlace = Math.max(lastPlace, ...entry.saved.pending.map(({ place }) => place));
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
      return work(entries.get(key) ?? blank());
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
        await load(key, entry);
        throw error;
      });
    entry.saved = saved;
    entries.set(key, entry);
  }

  async function take({ key, holder }: Hold, entry: Entry): Promise<boolean> {
    if (entry.held) return false;
    try {
      entry.held = { holder, lease: await store.lease(key) };
      // Another process may have changed the record since it was loaded, as during a deploy.
      await load(key, entry);
      return true;
    } catch (error) {
      await letGo(entry);
      if (kindOf(error) === 'in_use') return false;
      throw error;
    }
  }

  async function add(key: string, entry: Entry, tag: string, body: string, voids: boolean) {
    const { posts, lastPost } = entry.saved;
    const isFull = posts.length >= MAX_POSTS;
    if (isFull) entry.dueAt = 0;
    if (isFull && (!voids || posts.at(-1)?.body === VOID)) return 'full';
    const post = { number: lastPost + 1, tag, at: Date.now(), body: isFull ? VOID : body };
    await save(key, entry, { posts: [...posts, post], lastPost: post.number, isBusy: true });
    return isFull ? 'full' : 'posted';
  }

  async function letGo(entry: Entry): Promise<void> {
    const lease = entry.held?.lease;
    entry.held = undefined;
    await lease?.release();
  }

  function inPlace(entry: Entry, pending: Omit<Listed, 'place'>[]): Listed[] {
    const name = ({ body, approver }: Omit<Listed, 'place'>) => JSON.parse(body).id + approver;
    return pending.map((question) => {
      const known = entry.saved.pending.find((old) => name(old) === name(question));
      return { ...question, place: known?.place ?? ++lastPlace };
    });
  }

  /**
   * Reads the open questions from the history again. The `turnkeep` program may have asked or
   * answered some, and it does not update the record.
   */
  function relist(key: string): Promise<void> {
    return inTurn(key, async (entry) => {
      if (entry.held || entry.saved.isDeleted) return;
      const stored = await store.load(key);
      if (!stored) return void entry.saved.pending.splice(0);
      // One damaged history must not cost the whole list.
      const transcript = await readTranscript(stored.bytes).catch(() => undefined);
      if (!transcript) return;
      const calls = transcript.flatMap(({ toolCalls }) => toolCalls);
      const rows = calls
        .flatMap(({ pending }) => pending ?? [])
        .map((question) => ({
          approver: JSON.stringify(question.approver ?? null),
          expiresAt: question.expiresAt,
          body: JSON.stringify(question),
        }));
      entry.saved.pending = inPlace(entry, rows);
      entries.set(key, entry);
    });
  }

  const isHeld = ({ key, holder }: Hold) => entries.get(key)?.held?.holder === holder;

  return {
    leaseMs: LEASE_MS,
    post: (hold, tag, request, creates, voids) =>
      inTurn(hold.key, async (entry) => {
        const { key } = hold;
        const isMissing = () => entry.saved.posts.length === 0 && entry.saved.updatedAt === 0;
        if (!creates && !entry.saved.isDeleted && isMissing() && !(await store.load(key)))
          return 'missing';
        const isTaken = await take(hold, entry);
        // Another process has the lease, and would never hear of the post.
        if (!entry.held) throw inUse(key);
        let outcome: Posted | undefined;
        try {
          outcome = entry.saved.isDeleted ? 'deleted' : await add(key, entry, tag, request, voids);
          return isTaken && outcome === 'posted' ? 'taken' : outcome;
        } finally {
          if (isTaken && outcome !== 'posted') await letGo(entry);
        }
      }),
    hasWork: (key) => inTurn(key, async ({ saved }) => saved.isBusy),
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
        const taking = inTurn(key, async (it) => it.saved.isBusy && take(hold, it));
        // A failure must not lose the leases that were already taken, which never run out here.
        if (await taking.catch((error) => warnPutOff(key, error))) holds.push(hold);
      }
      return holds;
    },
    // Every poster is on the holder's own instance, and has its steps from there.
    async reply(replies) {
      const remove = (reply: Reply) =>
        inTurn(reply.key, async (entry) => {
          const posts = entry.saved.posts.filter(({ tag }) => tag !== reply.tag);
          if (isHeld(reply)) await save(reply.key, entry, { posts });
        });
      await Promise.all(replies.filter(({ isLast }) => isLast).map(remove));
    },
    async replies(cursors) {
      const tags = new Set((await all()).flatMap(([, it]) => it.saved.posts.map(({ tag }) => tag)));
      return new Map(cursors.map(({ tag }) => [tag, { isPosted: tags.has(tag), rows: [] }]));
    },
    listen: () => () => {},

    read: async (key) =>
      (await inTurn(key, async ({ saved }) => saved.isDeleted)) ? undefined : store.load(key),
    write: (hold, { expected, appends, bytes, listing }) =>
      inTurn(hold.key, async (entry) => {
        if (!isHeld(hold)) throw fenced(hold.key);
        entry.saved.updatedAt = Date.now();
        // The listing is written first. After a crash between the two writes, the conversation is
        // still marked busy, so the next holder corrects the listing.
        if (listing !== undefined) {
          const { title, pending }: Pick<Saved, 'title' | 'pending'> = JSON.parse(listing);
          await save(hold.key, entry, {
            title: JSON.parse(title),
            pending: inPlace(entry, pending),
          });
        }
        return appends && expected !== undefined
          ? store.append(hold.key, expected, bytes)
          : store.replace(hold.key, expected, bytes);
      }),
    erase: (key) =>
      inTurn(key, async (entry) => {
        if (!entry.revision && !(await store.load(key))) return;
        if (!entry.held && !(await take({ key, holder: '' }, entry))) throw inUse(key);
        await save(key, entry, { ...blank().saved, isDeleted: true }).finally(() => letGo(entry));
        await store.delete(key);
      }),
    async list(owner, { limit, after }) {
      return (await all())
        .filter(([key, { saved }]) => key.startsWith(`${owner}/`) && !saved.isDeleted)
        .map(([key, { saved }]) => ({ key, title: saved.title, updatedAt: saved.updatedAt }))
        .filter((it) => it.updatedAt > 0 && (after === undefined || listCursor(it) < after))
        .sort((a, b) => (listCursor(a) < listCursor(b) ? 1 : -1))
        .slice(0, limit);
    },
    async pending({ approver, owner, key: only }, { limit, after = '0' }) {
      const page = async () =>
        (await all())
          .filter(([key]) => (only ?? key) === key && (!owner || key.startsWith(`${owner}/`)))
          .flatMap(([key, { saved }]) => saved.pending.map((row) => ({ key, ...row })))
          .filter((row) => row.expiresAt > Date.now() && row.place > Number(after))
          .filter((row) => approver === undefined || row.approver === JSON.stringify(approver))
          .sort((a, b) => a.place - b.place)
          .slice(0, limit);
      const checked = new Set<string>();
      for (let keys = only ? [only] : []; ; ) {
        for (const key of keys) await relist(key).then(() => checked.add(key));
        const rows = await page();
        keys = [...new Set(rows.map(({ key }) => key))].filter((key) => !checked.has(key));
        if (keys.length === 0)
          return rows.map(({ key, place, body }) => ({ key, place, question: JSON.parse(body) }));
      }
    },
  };
}
