import { useEffect } from 'preact/hooks';
import { isBridged } from '../address.js';
import { store } from './library.js';

const LOOK_EVERY_MS = 250;

/**
 * Calls `reopen` when conversation `id`, which is in use elsewhere, may be free. Only a tab with
 * the focus does so: whoever comes back to it means to go on here.
 */
export function useTakeover(id: string, isInUse: boolean, reopen: () => void): void {
  useEffect(() => {
    if (!isInUse) return;
    const ended = new AbortController();
    if (isBridged(id)) {
      addEventListener('focus', reopen, { signal: ended.signal });
      return () => ended.abort();
    }
    // One look on `focus` is not enough: a closed tab's lock may end after that.
    const timer = setInterval(async () => {
      if (document.hasFocus() && (await isFree(id)) && !ended.signal.aborted) reopen();
    }, LOOK_EVERY_MS);
    return () => {
      ended.abort();
      clearInterval(timer);
    };
  }, [id, isInUse, reopen]);
}

async function isFree(id: string): Promise<boolean> {
  try {
    await (await store().lease(id)).release();
    return true;
  } catch {
    return false;
  }
}
