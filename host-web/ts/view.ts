import type { Conversation } from './conversation.js';
import type { RawView } from './generated/binding.js';
import type {
  PendingQuestion,
  PermissionRequest,
  TranscriptEntry,
  Usage,
} from './generated/types.js';
import { Snapshots } from './snapshots.js';
import { checkStack, type Tenant } from './wasm/tenant.js';

/** A conversation at one moment. It is frozen, and shares what did not change with the last one. */
export interface Snapshot {
  /** The transcript, including the reply that is streaming. */
  readonly entries: readonly TranscriptEntry[];
  /** Whether no turn is running. */
  readonly isIdle: boolean;
  /** Whether a `compact` is under way. */
  readonly isCompacting?: boolean;
  /** How a regenerate ended that left the old answer standing, until something else happens. */
  readonly setback?: Pick<TranscriptEntry, 'status' | 'error'>;
  /** The tokens used so far, and the size of the context. */
  readonly usage: Usage;
  /** The id of the flow's active stage, if there is a flow. */
  readonly stage?: string;
  /** The questions that are open, as `pending()` gives them. */
  readonly pending: readonly PendingQuestion[];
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

/** @internal What a view follows. */
export type Source = Pick<RawView, 'update' | 'free'>;

/** @internal Follows `conversation`. It is read only when it has changed and somebody looks. */
export function view(conversation: Conversation): View {
  const snapshots = new Snapshots();
  /** For each subscriber that waits, the function that resumes it. */
  const sleepers = new Set<() => void>();
  let source: { raw: Source; tenant: Tenant | undefined } | undefined;
  let isStale = true;

  function wake(): void {
    isStale = true;
    for (const resume of sleepers) resume();
    sleepers.clear();
  }

  function current(): Snapshot {
    if (isStale) {
      const json = conversation.read((raw, stay) => {
        source ??= { raw: raw.view(), tenant: stay?.tenant };
        return source.raw.update(wake);
      });
      isStale = false;
      snapshots.apply(JSON.parse(json));
    }
    return snapshots.latest;
  }

  /** Reads what is left to read, and frees the source. */
  function detach(): void {
    const { raw, tenant } = source ?? {};
    source = undefined;
    const json = isStale && tenant?.attempt(() => raw?.update(wake));
    tenant?.attempt(() => raw?.free());
    if (!json) return;
    isStale = false;
    snapshots.apply(JSON.parse(json));
  }

  function getSnapshot(): Snapshot {
    if (isStale) checkStack();
    return current();
  }

  function subscribe(run: (snapshot: Snapshot) => void): () => void {
    let seen = getSnapshot();
    let [isOn, resume] = [true, () => {}];
    run(seen);
    // Each subscriber has a loop of its own, which keeps the async context that it subscribed in.
    void (async () => {
      let isBehind = isStale || seen !== snapshots.latest;
      for (;;) {
        await new Promise<void>((resolve) => {
          resume = resolve;
          isBehind ? resolve() : sleepers.add(resolve);
        });
        if (!isOn) return;
        const last = seen;
        try {
          seen = current();
          if (seen !== last) run(seen);
        } catch (error) {
          console.warn("turnkeep: a view's subscriber failed", error);
        }
        // The subscriber may have changed the conversation itself.
        isBehind = seen !== last && (isStale || seen !== snapshots.latest);
      }
    })();
    return () => {
      isOn = false;
      sleepers.delete(resume);
      resume();
    };
  }

  conversation.followers.add({
    onLeave(failure) {
      detach();
      if (failure) wake();
    },
    onReturn: wake,
    onClose: detach,
  });
  return Object.freeze({ subscribe, getSnapshot });
}
