import type { ComponentChildren } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Media } from 'turnkeep';
import { MediaItem } from '../transcript/media.js';
import { pickFiles } from '../ui/files.js';
import { IconButton } from '../ui/icon.js';
import { focusComposer, submitOnEnter } from '../ui/keys.js';
import { report } from '../ui/toast.js';
import { useDraft } from './draft.js';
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
  const [{ text, media, reading, isSending }, change] = useDraft(id);
  const add = useAttachments(change);
  const canSend = isOpen && reading === 0 && !isSending && (text.trim() !== '' || media.length > 0);
  useEffect(() => {
    if (isOpen) focusComposer();
  }, [isOpen]);

  function submit(event: Event) {
    event.preventDefault();
    if (!canSend) return;
    focusComposer();
    change(() => ({ isSending: true }));
    // Files can still be attached meanwhile, and those stay for the next message.
    const isUnsent = (item: Media) => !media.includes(item);
    onSend({ text, media })
      .then(() => change((draft) => ({ text: '', media: draft.media.filter(isUnsent) })), report)
      .finally(() => change(() => ({ isSending: false })));
  }

  function paste(event: ClipboardEvent) {
    // Text copied from a document often comes with a picture of itself.
    if (!event.clipboardData?.files.length || event.clipboardData.types.includes('text/rtf'))
      return;
    event.preventDefault();
    void add(event.clipboardData.files);
  }

  function stop() {
    onStop();
    focusComposer();
  }

  return (
    <form class="composer" onSubmit={submit}>
      {media.length > 0 && (
        <ul class="attachments" aria-label="Attachments">
          {media.map((item, index) => (
            <li key={index}>
              <MediaItem media={item} />
              <IconButton
                icon="close"
                label={`Remove ${item.name}`}
                onClick={() => change(() => ({ media: media.filter((other) => other !== item) }))}
              />
            </li>
          ))}
        </ul>
      )}
      <textarea
        id="message"
        rows={1}
        aria-label="Message"
        placeholder={isIdle ? 'Write a message' : 'Send a message to interrupt'}
        disabled={!isOpen}
        readOnly={isSending}
        value={text}
        onInput={(event) => change(() => ({ text: event.currentTarget.value }))}
        onKeyDown={(event) => (event.key === 'Escape' ? onStop() : submitOnEnter(event))}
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
