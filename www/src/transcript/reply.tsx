import type { TranscriptEntry } from 'turnkeep';
import { Markdown } from '../markdown/markdown.js';
import { CopyButton } from '../ui/copy.js';
import { Icon } from '../ui/icon.js';
import { Explanation } from '../ui/sentence.js';
import { Sources, withMarks } from './citations.js';
import { MediaList } from './media.js';
import { ToolCard } from './tool-card.js';

interface Props {
  entry: TranscriptEntry;
  /** The id of the call that runs now. */
  running?: string;
  again?: () => void;
  /** The model that would answer `again`, which need not be the one that did. */
  nextModel?: string;
}

/** One reply of the model. Only the last of a conversation can be asked for `again`. */
export function Reply({ entry, running, again, nextModel }: Props) {
  const { text, thought, citations, status, error } = entry;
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
        <ToolCard key={call.id} call={call} isRunning={call.id === running} />
      ))}
      {status === 'cancelled' && <p class="note">Stopped</p>}
      {error && (
        <div class="problem">
          <p>
            <Explanation error={error} />
          </p>
          {again && (
            <button type="button" onClick={again}>
              <Icon name="redo" /> Retry
            </button>
          )}
        </div>
      )}
      {status && (text || !error) && (
        <div class="actions">
          {text && <CopyButton text={text} />}
          {again && !error && (
            <button type="button" class="quiet again" onClick={again}>
              <Icon name="redo" /> {nextModel ? `Regenerate with ${nextModel}` : 'Regenerate'}
            </button>
          )}
        </div>
      )}
    </article>
  );
}
