import { useCallback, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { TranscriptEntry } from 'turnkeep';
import type { Screen } from '../chat/conversation.js';
import type { Revisions } from '../chat/use-actions.js';
import { Entries } from './edits.js';
import { Entry } from './entry.js';
import { Problem } from './problem.js';
import type { ReplyProps } from './reply.js';

/** A long conversation opens with this many entries, and shows earlier ones as many at a time. */
const PAGE = 100;
/** The browser skips the layout and paint of so many entries at once while they are out of sight. */
const BATCH = 25;

interface Props {
  screen: Screen;
  revisions?: Revisions;
  nextModel?: string;
}

export function Transcript({ screen, revisions, nextModel }: Props) {
  const { entries, isIdle, setback } = screen;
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

  const latest = useRef(entries);
  latest.current = entries;
  const getEntries = useCallback(() => latest.current, []);
  const answers = describeAnswers(screen, first, isIdle ? revisions : undefined, nextModel);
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
                resend={entry.role === 'user' ? revisions?.edit : undefined}
                {...answers.get(entry)}
              />
            ))}
          </div>
        ))}
      </div>
      {setback && (
        <div class="setback" role="alert">
          {setback.error ? (
            <Problem error={setback.error}>
              The new answer failed, so the earlier one stands.{' '}
            </Problem>
          ) : (
            <p class="note">You stopped the new answer, so the earlier one stands.</p>
          )}
        </div>
      )}
    </Entries.Provider>
  );
}

/** What each reply from `first` on has to know of the entries around it. */
function describeAnswers(screen: Screen, first: number, revisions?: Revisions, nextModel?: string) {
  const { entries, isIdle, permission, outage, isElsewhere } = screen;
  const described = new Map<TranscriptEntry, Omit<ReplyProps, 'entry'>>();
  // The transcript does not tell a call that runs from one that waits for those before it.
  let mayRun = !isIdle && !permission;
  // A turn that has yet to show anything has no message, so it goes on with the last answer.
  let isContinued = !isIdle;
  let isLatest = true;
  /** The last reply to the user's message that this backward walk will reach next. */
  let end: Omit<ReplyProps, 'entry'> | undefined;
  for (let index = entries.length - 1; index >= first || (end && index >= 0); index--) {
    const entry = entries[index] as TranscriptEntry;
    if (entry.role === 'assistant') {
      const open = entry.toolCalls.filter((call) => !call.status);
      const running = mayRun ? open.find((call) => !call.pending)?.id : undefined;
      const isOutOfSight = open.length > 0 && Boolean(outage || isElsewhere);
      const reply = { running, isOutOfSight, isContinued };
      described.set(entry, reply);
      end ??= reply;
      [mayRun, isContinued] = [mayRun && open.length === 0, true];
    } else if (entry.role === 'trigger') {
      [isContinued, isLatest] = [false, false];
    } else if (entry.role === 'user') {
      if (end && (isLatest || entry.versions)) {
        Object.assign(end, { prompt: entry, isLatest, revisions }, isLatest && { nextModel });
      }
      [end, isContinued, isLatest] = [undefined, false, false];
    }
  }
  return described;
}

/** Batches are cut at fixed places, so that an entry stays in its batch as others come. */
function batches(first: number, length: number) {
  const all = Array.from({ length: Math.ceil(length / BATCH) }, (_, key) => ({
    key,
    start: Math.max(first, key * BATCH),
    end: (key + 1) * BATCH,
  }));
  return all.filter(({ start, end }) => start < end);
}
