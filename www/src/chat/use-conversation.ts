import { useLayoutEffect, useState } from 'preact/hooks';
import type { Settings } from '../settings.js';
import { enter, type Opened } from './lifetime.js';

/** Holds conversation `id` open, and opens it anew when `settings` or `attempt` change. */
export function useConversation(id: string, settings: Settings, attempt: number) {
  const [opened, setOpened] = useState<Opened>();
  useLayoutEffect(() => {
    let isWanted = true;
    const { opening, leave } = enter(id, settings);
    void opening.then((opened) => isWanted && setOpened(opened));
    return () => {
      isWanted = false;
      setOpened(undefined);
      void leave();
    };
  }, [id, settings, attempt]);
  return opened;
}
