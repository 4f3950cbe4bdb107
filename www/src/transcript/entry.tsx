import { memo } from 'preact/compat';
import { Markdown } from '../markdown/markdown.js';
import { Sentence } from '../ui/sentence.js';
import { Prompt, type Resend } from './prompt.js';
import { Reply, type ReplyProps } from './reply.js';
import { ToolCard } from './tool-card.js';

/** The view keeps the identity of unchanged entries, so streaming redraws only the last. */
export const Entry = memo(({ resend, ...props }: ReplyProps & { resend?: Resend }) => {
  const { entry } = props;
  switch (entry.role) {
    case 'user':
      return <Prompt entry={entry} resend={resend} />;
    case 'assistant':
      return <Reply {...props} />;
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
        <div class="entry">
          <p class="note aside">
            <Sentence words={entry.text} />
          </p>
          {entry.toolCalls.map((call) => (
            <ToolCard key={call.id} call={call} />
          ))}
        </div>
      );
  }
});
