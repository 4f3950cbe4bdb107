import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { TranscriptEntry } from 'turnkeep';
import { Attachments } from '../composer/attachments.js';
import { CopyButton } from '../ui/copy.js';
import { IconButton } from '../ui/icon.js';
import { focusComposer, onMessageKey } from '../ui/keys.js';
import { report } from '../ui/toast.js';
import { MediaList } from './media.js';
import { useUnsentEdit } from './use-unsent-edit.js';

/** Sends a message anew, in place of its turn and all later ones. */
export type Resend = (prompt: TranscriptEntry) => Promise<void>;

/** One of the visitor's messages. */
export function Prompt({ entry, resend }: { entry: TranscriptEntry; resend?: Resend }) {
  const [text, setText] = useUnsentEdit(entry);
  function close() {
    setText(undefined);
    focusComposer();
  }
  // An edit that is refused stays in its box.
  const finish = (edited?: TranscriptEntry) =>
    edited ? resend?.(edited).then(close, report) : close();
  if (text !== undefined && resend)
    return <Editor entry={entry} text={text} setText={setText} finish={finish} />;
  return (
    <article class="entry user" aria-label="You">
      <MediaList media={entry.media} />
      <div class="line">
        <div class="actions">
          {entry.text && <CopyButton text={entry.text} />}
          {resend && <IconButton icon="edit" label="Edit" onClick={() => setText(entry.text)} />}
        </div>
        {entry.text && <p class="bubble">{entry.text}</p>}
      </div>
      {entry.excluded && <p class="note">The model no longer sees this message.</p>}
    </article>
  );
}

interface EditorProps {
  entry: TranscriptEntry;
  text: string;
  setText(text: string): void;
  finish(edited?: TranscriptEntry): void;
}

function Editor({ entry, text, setText, finish }: EditorProps) {
  const [media, setMedia] = useState(entry.media);
  const isEmpty = !text.trim() && media.length === 0;
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => box.current?.focus(), []);
  function submit(event: Event) {
    event.preventDefault();
    if (!isEmpty) finish({ ...entry, text, media });
  }
  return (
    <form class="editor" onSubmit={submit}>
      <Attachments media={media} onChange={setMedia} />
      <textarea
        ref={box}
        aria-label="Edited text"
        value={text}
        onInput={(event) => setText(event.currentTarget.value)}
        onKeyDown={(event) => onMessageKey(event, finish)}
      />
      <div class="buttons">
        <p class="note">What follows is kept as an earlier version.</p>
        <button type="button" class="quiet" onClick={() => finish()}>
          Cancel
        </button>
        <button type="submit" class="primary" disabled={isEmpty}>
          Resend
        </button>
      </div>
    </form>
  );
}
