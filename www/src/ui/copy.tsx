import { useState } from 'preact/hooks';
import { IconButton } from './icon.js';
import { report } from './toast.js';

const SHOWN_MS = 2000;

/** Copies `text`, and for a moment says that it has. */
export function copy(text: string, show: (isCopied: boolean) => void): void {
  navigator.clipboard.writeText(text).then(() => {
    show(true);
    setTimeout(show, SHOWN_MS, false);
  }, report);
}

export function CopyButton({ text }: { text: string }) {
  const [isCopied, setCopied] = useState(false);
  return (
    <IconButton
      icon={isCopied ? 'check' : 'copy'}
      label={isCopied ? 'Copied' : 'Copy message'}
      onClick={() => copy(text, setCopied)}
    />
  );
}
