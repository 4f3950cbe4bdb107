import { memo } from 'preact/compat';
import type { TranscriptEntry } from 'turnkeep';
import { Markdown } from '../markdown/markdown.js';
import { Sentence } from '../ui/sentence.js';
import { Prompt, type Resend } from './prompt.js';
import { Reply } from './reply.js';

interface Props {
  entry: TranscriptEntry;
  resend?: Resend;
  running?: string;
  again?: () => void;
  nextModel?: string;
}

/** The view keeps the identity of unchanged entries, so streaming redraws only the last. */
export const Entry = memo(({ entry, resend, running, again, nextModel }: Props) => {
  switch (entry.role) {
    case 'user':
      return <Prompt entry={entry} resend={resend} />;
    case 'assistant':
      return <Reply entry={entry} running={running} again={again} nextModel={nextModel} />;
    case 'summary':
      return (
        <details class="thought">
          <summary>Older turns were summarised for the model</summary>
          <Markdown text={entry.text} />
        </details>
      );
    case 'stage':
      return <p class="note aside">Stage: {entry.text}</p>;
    default:
      return (
        <p class="note aside">
          <Sentence words={entry.text} />
        </p>
      );
  }
});
