import type { Judgement, TranscriptEntry, TranscriptToolCall } from './generated/types.js';
import type { Snapshot } from './view.js';

/** Core's `view::Update`. */
interface Update {
  kept: number;
  edits: Edit[];
  tail: TranscriptEntry[];
  status: Omit<Snapshot, 'entries'>;
}

/** What one entry has gained. */
interface Edit {
  entry: number;
  text: string;
  thought: string;
  decisions: Judgement[];
  calls: [index: number, call: TranscriptToolCall][];
}

/** @internal Turns core's updates into snapshots, each of which shares all it can with the last. */
export class Snapshots {
  /** It has nothing in it before the first update. */
  latest = {} as Snapshot;
  /** An unfrozen copy of the latest entries, since copying a frozen array is slow. */
  readonly #entries: TranscriptEntry[] = [];

  apply({ kept, edits, tail, status }: Update): void {
    const entries = this.#entries;
    let differs = !this.latest.entries || edits.length > 0 || kept + tail.length !== entries.length;
    for (const edit of edits) entries[edit.entry] = edited(entries[edit.entry], edit);
    for (const [offset, entry] of tail.entries()) {
      const old = entries[kept + offset];
      entries[kept + offset] = reuse(old, entry);
      differs ||= entries[kept + offset] !== old;
    }
    entries.length = kept + tail.length;

    const last: Record<string, unknown> = { ...this.latest };
    const next: Record<string, unknown> = {
      entries: differs ? Object.freeze(entries.slice()) : last.entries,
    };
    for (const [key, value] of Object.entries(status)) next[key] = reuse(last[key], value);
    if (Object.keys({ ...last, ...next }).some((key) => last[key] !== next[key])) {
      this.latest = Object.freeze(next) as unknown as Snapshot;
    }
  }
}

/** Appending to the text is cheap, since an engine joins strings only when they are read. */
function edited(old: TranscriptEntry | undefined, edit: Edit): TranscriptEntry {
  const entry = { ...(old as TranscriptEntry) };
  entry.text += edit.text;
  entry.thought += edit.thought;
  if (edit.decisions.length > 0) entry.decisions = [...entry.decisions, ...freeze(edit.decisions)];
  if (edit.calls.length > 0) entry.toolCalls = [...entry.toolCalls];
  for (const [index, call] of edit.calls) entry.toolCalls[index] = freeze(call);
  Object.freeze(entry.decisions);
  Object.freeze(entry.toolCalls);
  return Object.freeze(entry);
}

function reuse<T>(old: T | undefined, value: T): T {
  return old && JSON.stringify(old) === JSON.stringify(value) ? old : freeze(value);
}

function freeze<T>(value: T): T {
  if (typeof value === 'object' && value !== null) Object.values(value).forEach(freeze);
  return Object.freeze(value);
}
