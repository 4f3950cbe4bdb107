import { useCallback, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { TranscriptEntry } from 'turnkeep';
import { Entries } from './edits.js';
import { Entry } from './entry.js';
import type { Resend } from './prompt.js';

/** A long conversation opens with this many entries, and shows earlier ones as many at a time. */
const PAGE = 100;
/** The browser skips the layout and paint of so many entries at once while they are out of sight. */
const BATCH = 25;

interface Props {
  entries: readonly TranscriptEntry[];
  isIdle: boolean;
  /** Whether a call waits for approval. */
  isAsking: boolean;
  resend?: Resend;
  nextModel?: string;
}

export function Transcript({ entries, isIdle, isAsking, resend, nextModel }: Props) {
  const lastPage = Math.max(0, entries.length - PAGE);
  const [wanted, setWanted] = useState(lastPage);
  const first = Math.min(wanted, lastPage);

  // Earlier entries come in above the one that was first, which must not move.
  const log = useRef<HTMLDivElement>(null);
  const restore = useRef<() => void>(undefined);
  useLayoutEffect(() => restore.current?.(), [wanted]);
  function showEarlier() {
    const anchor = log.current?.firstElementChild?.firstElementChild;
    const top = () => anchor?.getBoundingClientRect().top ?? 0;
    const before = top();
    restore.current = () => anchor?.closest('.scroller')?.scrollBy(0, top() - before);
    setWanted(Math.max(0, first - PAGE));
  }

  const last = entries.findLast((entry) => entry.role === 'assistant');
  const prompt = entries.findLast((entry) => entry.role === 'user');
  const again = isIdle && resend && prompt?.turn === last?.turn && prompt;
  // The transcript does not tell a call that runs from one that waits for those before it.
  const busy = entries.findLast((entry) => entry.toolCalls.some((call) => !call.status));
  const running = isAsking ? undefined : busy?.toolCalls.find((call) => !call.status)?.id;
  const latest = useRef(entries);
  latest.current = entries;
  const getEntries = useCallback(() => latest.current, []);
  return (
    <Entries.Provider value={getEntries}>
      {first > 0 && (
        <button type="button" class="earlier" onClick={showEarlier}>
          Show earlier messages
        </button>
      )}
      <div ref={log} class="transcript" role="log" aria-label="Conversation" aria-busy={!isIdle}>
        {batches(first, entries.length).map(({ key, start, end }) => (
          <div key={key} class="batch">
            {entries.slice(start, end).map((entry, index) => (
              <Entry
                key={`${entry.turn}.${start + index}`}
                entry={entry}
                resend={resend}
                running={entry === busy ? running : undefined}
                nextModel={entry === last ? nextModel : undefined}
                again={again && entry === last ? () => resend(again) : undefined}
              />
            ))}
          </div>
        ))}
      </div>
    </Entries.Provider>
  );
}

/** They are cut at fixed places, so that an entry stays in its batch as others come. */
function batches(first: number, length: number) {
  const all = Array.from({ length: Math.ceil(length / BATCH) }, (_, key) => ({
    key,
    start: Math.max(first, key * BATCH),
    end: (key + 1) * BATCH,
  }));
  return all.filter(({ start, end }) => start < end);
}
