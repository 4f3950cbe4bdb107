import { useCallback, useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { isBridged, isDemo } from '../address.js';
import type { Settings } from '../settings.js';
import { isAtRest } from './conversation.js';
import { enter, type Opened } from './lifetime.js';

/**
 * Holds conversation `id` open. Settings are fixed at opening, so new ones open it anew, but only
 * once it is at rest. Until then it `isOutdated`.
 */
export function useConversation(id: string, settings: Settings) {
  const [opened, setOpened] = useState<Opened>();
  const [attempt, setAttempt] = useState(0);
  const reopen = useCallback(() => setAttempt((count) => count + 1), []);

  useLayoutEffect(() => {
    let isWanted = true;
    const { opening, leave } = enter(id, settings);
    void opening.then((opened) => isWanted && setOpened(opened));
    return () => {
      isWanted = false;
      // The transcript stays on screen meanwhile, and the reader keeps their place.
      setOpened((last) => last?.conversation && { view: last.view });
      void leave();
    };
  }, [id, attempt]);

  const takesSettings = !isBridged(id) && !isDemo(id);
  const isOutdated = takesSettings && (opened?.settings ?? settings) !== settings;
  useEffect(() => {
    if (isOutdated) return opened?.view.subscribe((screen) => isAtRest(screen) && reopen());
  }, [isOutdated, opened, reopen]);

  return { opened, isOutdated, reopen };
}
