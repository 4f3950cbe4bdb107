import type { TranscriptEntry } from 'turnkeep';
import type { Revisions } from '../chat/use-actions.js';
import { Markdown } from '../markdown/markdown.js';
import { CopyButton } from '../ui/copy.js';
import { Icon } from '../ui/icon.js';
import { Sources, withMarks } from './citations.js';
import { MediaList } from './media.js';
import { Problem } from './problem.js';
import { ToolCard } from './tool-card.js';
import { Versions } from './versions.js';

export interface ReplyProps {
  entry: TranscriptEntry;
  /** The id of the call that runs now. */
  running?: string;
  /** Whether nobody here knows what its unfinished calls are doing. */
  isOutOfSight?: boolean;
  /** Whether the answer went on after it, so that how it ended no longer matters. */
  isContinued?: boolean;
  /** The message whose answer ends with this reply, if that has versions or `isLatest`. */
  prompt?: TranscriptEntry;
  isLatest?: boolean;
  /** Absent while the answer cannot be changed. */
  revisions?: Revisions;
  /** The model that would answer again, which need not be the one that did. */
  nextModel?: string;
}

/** One reply of the model. Only the latest answer can be asked for again. */
export function Reply(props: ReplyProps) {
  const { entry, running, isOutOfSight, isContinued, prompt, isLatest, revisions } = props;
  const { text, thought, citations } = entry;
  const { status, error } = isContinued ? { status: undefined, error: undefined } : entry;
  const again = (how: 'retry' | 'regenerate') =>
    isLatest && prompt && revisions ? () => revisions[how](prompt) : undefined;
  // A turn stays `waiting` after its question is withdrawn.
  const isAsking = status === 'waiting' && entry.toolCalls.some((call) => !call.status);
  const regenerate = error || isAsking ? undefined : again('regenerate');
  const progress = (id: string) =>
    isOutOfSight ? 'Unfinished' : id === running ? 'Running' : 'Pending';
  const drafts = entry.media.filter((item) => item.thought);
  return (
    <article class="entry assistant" aria-label="Assistant">
      {(thought || drafts.length > 0) && (
        <details class="thought">
          <summary>Thoughts</summary>
          <Markdown text={thought} />
          <MediaList media={drafts} />
        </details>
      )}
      {text && <Markdown text={withMarks(text, citations)} />}
      <MediaList media={entry.media.filter((item) => !item.thought)} />
      {citations && <Sources citations={citations} />}
      {entry.toolCalls.map((call) => (
        <ToolCard key={call.id} call={call} progress={progress(call.id)} />
      ))}
      {status === 'cancelled' && <p class="note">Stopped</p>}
      {error && <Problem error={error} onRetry={again('retry')} isPast={!isLatest} />}
      {status && (text || regenerate || prompt?.versions) && (
        <div class="actions">
          {prompt?.versions && (
            <Versions
              versions={prompt.versions}
              shown={prompt.turn}
              onShow={revisions?.showVersion}
            />
          )}
          {text && <CopyButton text={text} />}
          {regenerate && (
            <button type="button" class="quiet again" onClick={regenerate}>
              <Icon name="redo" /> Regenerate{props.nextModel && ` with ${props.nextModel}`}
            </button>
          )}
        </div>
      )}
    </article>
  );
}
