import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Media } from 'turnkeep';
import { askToPersist } from '../storage.js';
import { pickFiles } from '../ui/files.js';
import { IconButton } from '../ui/icon.js';
import { focusComposer, onMessageKey } from '../ui/keys.js';
import { report } from '../ui/toast.js';
import { Attachments, Refusals } from './attachments.js';
import { useDraft } from './draft.js';
import { readPaste } from './paste.js';
import { useAttachments } from './use-attachments.js';

interface Props {
  /** The conversation's id. */
  id: string;
  /** Whether the conversation has yet to be shown, as while the wasm loads. */
  isLoading: boolean;
  isOpen: boolean;
  isEmpty: boolean;
  isIdle: boolean;
  /** If it rejects, the message stays in the box. */
  onSend(message: { text: string; media: Media[] }): Promise<void>;
  onStop(): void;
  /** More controls for the bar under the box. */
  children: ComponentChildren;
}

const NOT_SENT = 'Not sent yet. Read the conversation, then send your message.';

export function Composer(props: Props) {
  const { id, isLoading, isOpen, isEmpty, isIdle, onSend, onStop, children } = props;
  const [{ text, media, reading, isSending, loading }, actions] = useDraft(id);
  const { change } = actions;
  const isLocked = isSending || Boolean(loading);
  const { add, refusals, forgetRefusals } = useAttachments(id, actions);
  const canSend = isOpen && reading === 0 && !isLocked && (text.trim() !== '' || media.length > 0);
  const takesText = isLoading || isOpen;
  useEffect(() => {
    if (takesText) focusComposer();
  }, [takesText]);

  // Only a first message goes by itself. Another might answer what the visitor has not seen.
  const [isDue, setDue] = useState(false);
  useEffect(() => {
    if (isLoading || !isDue || !isEmpty) return;
    setDue(false);
    send();
  }, [isLoading, isDue]);

  function submit(event: Event) {
    event.preventDefault();
    setDue(isLoading && text.trim() !== '');
    if (!isLoading) send();
  }

  function send() {
    if (!canSend) return;
    focusComposer();
    forgetRefusals();
    askToPersist();
    change(() => ({ isSending: true }));
    // Files can still be attached meanwhile, and those stay for the next message.
    const isUnsent = (item: Media) => !media.includes(item);
    onSend({ text, media })
      .then(() => change((draft) => ({ text: '', media: draft.media.filter(isUnsent) })), report)
      .finally(() => change(() => ({ isSending: false })));
  }

  function write(text: string) {
    setDue(false);
    change(() => ({ text }));
  }

  function paste(event: ClipboardEvent) {
    const { files, hasText } = readPaste(event.clipboardData);
    if (files.length === 0) return;
    if (!hasText) event.preventDefault();
    void add(files);
  }

  function stop() {
    onStop();
    focusComposer();
  }

  return (
    <form class="composer" aria-busy={isLoading} onSubmit={submit}>
      {isDue && <p class="note">{isLoading ? 'Loading…' : NOT_SENT}</p>}
      {refusals.length > 0 && <Refusals reasons={refusals} onDismiss={forgetRefusals} />}
      <Attachments media={media} onChange={(media) => change(() => ({ media }))} />
      <textarea
        id="message"
        rows={1}
        aria-label="Message"
        placeholder={isIdle ? 'Write a message' : 'Send a message to interrupt'}
        disabled={!takesText}
        readOnly={isLocked}
        value={text}
        onInput={(event) => write(event.currentTarget.value)}
        onKeyDown={(event) =>
          onMessageKey(event, isDue && isLoading ? () => setDue(false) : onStop)
        }
        onPaste={paste}
      />
      <div class="controls">
        <IconButton
          icon="attach"
          label="Attach files"
          disabled={!isOpen}
          onClick={() => pickFiles('', add)}
        />
        <div class="options">{children}</div>
        {!isIdle && <IconButton icon="stop" label="Stop" class="square" onClick={stop} />}
        {(isIdle || canSend) && (
          <IconButton
            icon="up"
            label={isIdle ? 'Send' : 'Interrupt and send'}
            type="submit"
            class="square primary"
            disabled={!canSend}
          />
        )}
      </div>
    </form>
  );
}
