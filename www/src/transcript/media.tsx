import type { Media } from 'turnkeep';
import { Icon } from '../ui/icon.js';

/** An inline image, or else the file's name. Nothing is fetched. */
export function MediaItem({ media: { mimeType, data, name, uri } }: { media: Media }) {
  if (data && /^image\/(png|jpeg|webp|gif)$/.test(mimeType)) {
    return <img src={`data:${mimeType};base64,${data}`} alt={name ?? 'An image'} />;
  }
  return (
    <span class="file">
      <Icon name="file" />
      {name ?? uri ?? mimeType}
    </span>
  );
}

export function MediaList({ media }: { media: readonly Media[] }) {
  if (media.length === 0) return null;
  return (
    <div class="media">
      {media.map((item, index) => (
        <MediaItem key={index} media={item} />
      ))}
    </div>
  );
}
