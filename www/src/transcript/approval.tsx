import { useMemo } from 'preact/hooks';
import type { PermissionRequest } from 'turnkeep';
import type { Conversation } from '../chat/conversation.js';
import { focusComposer } from '../ui/keys.js';
import { Sentence } from '../ui/sentence.js';
import { Diff } from './diff.js';
import { Arguments } from './values.js';
import { visible } from './visible.js';

/** It never takes the focus: a key meant for the message box must not approve a call. */
export function Approval(props: { request: PermissionRequest; conversation: Conversation }) {
  const { request, conversation } = props;
  const diffs = useMemo(() => conversation.changes(request), [request, conversation]);
  const title = visible(request.title ?? request.name);
  // Run together, a command would seem to be part of the comment on the line before it.
  const isScript = title.includes('\n');
  function answer(isAllowed: boolean) {
    conversation.answer(request, isAllowed);
    focusComposer();
  }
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
      <div class="buttons">
        <button type="button" onClick={() => answer(false)}>
          Deny
        </button>
        <button type="button" class="primary" onClick={() => answer(true)}>
          Allow
        </button>
      </div>
    </section>
  );
}
