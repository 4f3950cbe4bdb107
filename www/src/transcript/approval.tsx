import { structuredPatch } from 'diff';
import { useMemo } from 'preact/hooks';
import type { PermissionRequest } from 'turnkeep';
import { sentence } from '../advice.js';
import type { Conversation } from '../chat/conversation.js';
import { focusComposer } from '../ui/keys.js';
import { Value } from './tool-card.js';

/** It never takes the focus: a key meant for the message box must not approve a call. */
export function Approval(props: { request: PermissionRequest; conversation: Conversation }) {
  const { request, conversation } = props;
  const diffs = useMemo(() => conversation.changes(request), [request, conversation]);
  function answer(isAllowed: boolean) {
    conversation.answer(request, isAllowed);
    focusComposer();
  }
  return (
    <section class="question" aria-label="Approval">
      <p class="ask" role="alert">
        Allow <code>{visible(request.title ?? request.name)}</code>?
      </p>
      <p class="note">{sentence(request.reason)}</p>
      {diffs.length === 0 && (
        <Value label="Arguments" value={visible(JSON.stringify(request.args, null, 2))} isWhole />
      )}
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

/** Spells out the characters that could hide or reorder a part of what is approved. */
function visible(text: string): string {
  const spell = (character: string) => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return text.replaceAll('\r', '␍').replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, spell);
}

const LINE = { '+': 'ins', '-': 'del' } as const;

function Diff({ path, oldText, newText }: PermissionRequest['diffs'][number]) {
  const lines = useMemo(() => {
    const { hunks } = structuredPatch(path, path, oldText ?? '', newText);
    return hunks.flatMap(({ lines, newStart }) => [`@@ line ${newStart}`, ...lines]);
  }, [path, oldText, newText]);
  return (
    <div class="code diff">
      <div>{visible(oldText === undefined ? `${path} (new)` : path)}</div>
      <pre>
        {lines.map((line, index) => {
          const Line = LINE[line[0] as keyof typeof LINE] ?? 'span';
          return !line.startsWith('\\') && <Line key={index}>{visible(line)}</Line>;
        })}
      </pre>
    </div>
  );
}
