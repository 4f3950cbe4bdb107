import type { ComponentChildren } from 'preact';
import { useEffect } from 'preact/hooks';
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
  isOpen: boolean;
  isIdle: boolean;
  /** If it rejects, the message stays in the box. */
  onSend(message: { text: string; media: Media[] }): Promise<void>;
  onStop(): void;
  /** More controls for the bar under the box. */
  children: ComponentChildren;
}

export function Composer({ id, isOpen, isIdle, onSend, onStop, children }: Props) {
  const [{ text, media, reading, isSending, loading }, actions] = useDraft(id);
  const { change } = actions;
  const isLocked = isSending || Boolean(loading);
  const { add, refusals, forgetRefusals } = useAttachments(id, actions);
  const canSend = isOpen && reading === 0 && !isLocked && (text.trim() !== '' || media.length > 0);
  useEffect(() => {
    if (isOpen) focusComposer();
  }, [isOpen]);

  function submit(event: Event) {
    event.preventDefault();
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
    <form class="composer" onSubmit={submit}>
      {refusals.length > 0 && <Refusals reasons={refusals} onDismiss={forgetRefusals} />}
      <Attachments media={media} onChange={(media) => change(() => ({ media }))} />
      <textarea
        id="message"
        rows={1}
        aria-label="Message"
        placeholder={isIdle ? 'Write a message' : 'Send a message to interrupt'}
        disabled={!isOpen}
        readOnly={isLocked}
        value={text}
        onInput={(event) => change(() => ({ text: event.currentTarget.value }))}
        onKeyDown={(event) => onMessageKey(event, onStop)}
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
