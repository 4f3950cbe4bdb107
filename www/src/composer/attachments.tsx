import type { Media } from 'turnkeep';
import { MediaItem } from '../transcript/media.js';
import { IconButton } from '../ui/icon.js';
import { Sentence } from '../ui/sentence.js';

/** The files of a message that is being written, each with a button that removes it. */
export function Attachments(props: { media: Media[]; onChange(media: Media[]): void }) {
  const { media, onChange } = props;
  if (media.length === 0) return null;
  return (
    <ul class="attachments" aria-label="Attachments">
      {media.map((item, index) => (
        <li key={index}>
          <MediaItem media={item} />
          <IconButton
            icon="close"
            label={`Remove ${item.name ?? 'the attachment'}`}
            onClick={() => onChange(media.toSpliced(index, 1))}
          />
        </li>
      ))}
    </ul>
  );
}

export function Refusals({ reasons, onDismiss }: { reasons: string[]; onDismiss(): void }) {
  return (
    <div class="problem refusals" role="alert">
      <ul>
        {reasons.map((reason, index) => (
          <li key={index}>
            <Sentence words={reason} />
          </li>
        ))}
      </ul>
      <IconButton icon="close" label="Dismiss" onClick={onDismiss} />
    </div>
  );
}
