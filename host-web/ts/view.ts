import type { RawView } from './generated/binding.js';
import type { PermissionRequest, TranscriptEntry, Usage } from './generated/types.js';

/** A conversation at one moment. It is frozen, and shares what did not change with the last one. */
export interface Snapshot {
  /** The transcript, including the reply that is streaming. */
  readonly entries: readonly TranscriptEntry[];
  /** Whether no turn is running. */
  readonly isIdle: boolean;
  /** The tokens used so far, and the size of the context. */
  readonly usage: Usage;
  /** The id of the flow's active stage, if there is a flow. */
  readonly stage?: string;
  /** The call that waits for `onPermission` to answer. */
  readonly permission?: PermissionRequest;
  /**
   * The model call that is made again, until its reply begins. The wait before it ends at `until`,
   * in milliseconds since the Unix epoch.
   */
  readonly retry?: { readonly attempt: number; readonly reason: string; readonly until: number };
}

/** A store as React's `useSyncExternalStore` and Svelte take it. Both functions work unbound. */
export interface View {
  /** Calls `run` at once, and after each change. Returns the function that stops this. */
  readonly subscribe: (run: (snapshot: Snapshot) => void) => () => void;
  /** The conversation now: the same object until something changes. */
  readonly getSnapshot: () => Snapshot;
}

/** Core's `view::Update`. */
interface Update {
  kept: number;
  tail: TranscriptEntry[];
  status: Omit<Snapshot, 'entries'>;
}

/** @internal What a view follows. */
export type Source = Pick<RawView, 'update' | 'changed' | 'free'>;

/** @internal Follows `source` until its conversation is closed, and then frees it. */
export function view(source: Source): View {
  let raw: Source | undefined = source;
  const subscribers = new Set<{ run: (snapshot: Snapshot) => void; seen: Snapshot }>();
  let snapshot = apply(undefined, JSON.parse(raw.update()));

  function getSnapshot(): Snapshot {
    if (raw) snapshot = apply(snapshot, JSON.parse(raw.update()));
    return snapshot;
  }

  function publish(): void {
    // Listening comes first, since a subscriber may change the conversation.
    const change = raw?.changed();
    void change?.then(publish);
    if (subscribers.size > 0 || !change) getSnapshot();
    if (!change) {
      raw?.free();
      raw = undefined;
    }
    for (const subscriber of subscribers) {
      if (subscriber.seen === snapshot) continue;
      subscriber.seen = snapshot;
      try {
        subscriber.run(snapshot);
      } catch (error) {
        console.warn("turnkeep: a view's subscriber failed", error);
      }
    }
  }

  function subscribe(run: (snapshot: Snapshot) => void): () => void {
    const subscriber = { run, seen: getSnapshot() };
    run(subscriber.seen);
    subscribers.add(subscriber);
    return () => void subscribers.delete(subscriber);
  }

  publish();
  return Object.freeze({ subscribe, getSnapshot });
}

/** The next snapshot, which is `old` itself if nothing differs. */
function apply(old: Snapshot | undefined, { kept, tail, status }: Update): Snapshot {
  const before = old?.entries ?? Object.freeze([]);
  const fresh = tail.map((entry, index) => reuse(before[kept + index], entry));
  const isSame =
    kept + fresh.length === before.length &&
    fresh.every((entry, index) => entry === before[kept + index]);

  const next: Record<string, unknown> = {
    entries: isSame ? before : Object.freeze([...before.slice(0, kept), ...fresh]),
  };
  const last: Record<string, unknown> = { ...old };
  for (const [key, value] of Object.entries(status)) next[key] = reuse(last[key], value);
  const differs = Object.keys({ ...last, ...next }).some((key) => last[key] !== next[key]);
  return old && !differs ? old : (Object.freeze(next) as unknown as Snapshot);
}

function reuse<T>(old: T | undefined, value: T): T {
  return JSON.stringify(old) === JSON.stringify(value) ? (old as T) : freeze(value);
}

function freeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(value).forEach(freeze);
  return Object.freeze(value);
}
