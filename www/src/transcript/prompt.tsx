import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { TranscriptEntry } from 'turnkeep';
import { CopyButton } from '../ui/copy.js';
import { IconButton } from '../ui/icon.js';
import { focusComposer, submitOnEnter } from '../ui/keys.js';
import { MediaList } from './media.js';

/** Sends a message anew, in place of its turn and all later ones. */
export type Resend = (prompt: TranscriptEntry) => void;

/** One of the visitor's messages. */
export function Prompt({ entry, resend }: { entry: TranscriptEntry; resend?: Resend }) {
  const [isEditing, setEditing] = useState(false);
  function finish(edited?: TranscriptEntry) {
    setEditing(false);
    focusComposer();
    if (edited) resend?.(edited);
  }
  if (isEditing) return <Editor entry={entry} finish={finish} />;
  return (
    <article class="entry user" aria-label="You">
      <MediaList media={entry.media} />
      <div class="line">
        <div class="actions">
          {entry.text && <CopyButton text={entry.text} />}
          {resend && <IconButton icon="edit" label="Edit" onClick={() => setEditing(true)} />}
        </div>
        {entry.text && <p class="bubble">{entry.text}</p>}
      </div>
      {entry.excluded && <p class="note">The model no longer sees this message.</p>}
    </article>
  );
}

function Editor(props: { entry: TranscriptEntry; finish(edited?: TranscriptEntry): void }) {
  const { entry, finish } = props;
  const [text, setText] = useState(entry.text);
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => box.current?.focus(), []);
  function submit(event: Event) {
    event.preventDefault();
    if (text.trim() || entry.media.length > 0) finish({ ...entry, text });
  }
  return (
    <form class="editor" onSubmit={submit}>
      <textarea
        ref={box}
        aria-label="Edited text"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={(event) => (event.key === 'Escape' ? finish() : submitOnEnter(event))}
      />
      <div class="buttons">
        <p class="note">This replaces everything after it.</p>
        <button type="button" class="quiet" onClick={() => finish()}>
          Cancel
        </button>
        <button type="submit" class="primary">
          Resend
        </button>
      </div>
    </form>
  );
}
