import { useMemo } from 'preact/hooks';
import type { Conversation, Question } from '../chat/conversation.js';
import { Sentence } from '../ui/sentence.js';
import { Answers } from './answers.js';
import { Diff } from './diff.js';
import { Arguments } from './values.js';
import { visible } from './visible.js';

interface Props {
  request: Question;
  conversation: Conversation;
  onAnswer(request: Question, isAllowed: boolean): void;
}

/**
 * Asks about a call. It never takes the focus, so that a key meant for a message approves nothing.
 */
export function Approval({ request, conversation, onAnswer }: Props) {
  const diffs = useMemo(() => conversation.changes(request), [request, conversation]);
  const title = visible(request.title ?? request.name);
  // A script keeps its lines, or a command would seem to be part of a comment on the line before.
  const isScript = title.includes('\n');
  return (
    <section class="question" aria-label="Approval">
      <div role="alert">
        <p class="ask">
          Allow <code>{isScript ? visible(request.name) : title}</code>?
        </p>
        <p class="note">
          <Sentence words={request.reason} />
        </p>
        {isScript && <pre class="script">{title}</pre>}
      </div>
      {diffs.length === 0 && <Arguments call={request} isWhole />}
      {diffs.map((diff) => (
        <Diff key={diff.path} {...diff} />
      ))}
      <Answers no="Deny" yes="Allow" isYesPrimary onAnswer={(yes) => onAnswer(request, yes)} />
    </section>
  );
}
