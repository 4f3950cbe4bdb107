import { useState } from 'preact/hooks';
import type { TranscriptEntry } from 'turnkeep';

/**
 * The text of a message while it is being edited. It lasts as long as the tab does, through
 * reloads and visits to other conversations.
 */
export function useUnsentEdit({ turn, at }: TranscriptEntry) {
  const [key] = useState(`turnkeep.edit.${location.hash}.${turn}.${at}`);
  const [text, setText] = useState(() => inSession((storage) => storage.getItem(key)) ?? undefined);
  function change(text: string | undefined) {
    setText(text);
    inSession((storage) =>
      text === undefined ? storage.removeItem(key) : storage.setItem(key, text),
    );
  }
  return [text, change] as const;
}

/** Storage throws where it is forbidden or full. The edit then lasts while it is on screen. */
function inSession<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}
