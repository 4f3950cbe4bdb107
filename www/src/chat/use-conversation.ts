import { useLayoutEffect, useState } from 'preact/hooks';
import type { ErrorInfo } from 'turnkeep';
import { isBridged, isDemo } from '../address.js';
import { toProblem } from '../advice.js';
import { bookingDemo } from '../demo/booking.js';
import type { Settings } from '../settings.js';
import { report } from '../ui/toast.js';
import { assistant } from './assistant.js';
import { openBridged } from './bridged.js';
import { type Conversation, type ScreenView, stillView } from './conversation.js';
import { readSaved, store } from './library.js';
import { openLocal } from './local.js';

/** A conversation, or why there is none and what can be shown all the same. */
export interface Opened {
  view: ScreenView;
  conversation?: Conversation;
  problem?: ErrorInfo;
}

let queue: Promise<unknown> = Promise.resolve();

/** Runs `task` after the opening and closing asked for so far, or this tab would be in its own way. */
export function inOrder<T>(task: () => Promise<T>): Promise<T> {
  const done = queue.then(task);
  queue = done.catch(() => {});
  return done;
}

/** Holds conversation `id` open, and opens it anew when `settings` or `attempt` change. */
export function useConversation(id: string, settings: Settings, attempt: number) {
  const [opened, setOpened] = useState<Opened>();
  useLayoutEffect(() => {
    let isWanted = true;
    const opening = inOrder(() => open(id, settings));
    void opening.then((opened) => isWanted && setOpened(opened));
    return () => {
      isWanted = false;
      setOpened(undefined);
      inOrder(async () => (await opening).conversation?.close()).catch(report);
    };
  }, [id, settings, attempt]);
  return opened;
}

async function open(id: string, settings: Settings): Promise<Opened> {
  try {
    const options = isDemo(id) ? bookingDemo : assistant(settings);
    const conversation = isBridged(id)
      ? await openBridged(id)
      : await openLocal({ ...options, id, store: store() });
    return { view: conversation.view, conversation };
  } catch (error) {
    // Whatever stops the reading has most likely stopped the opening, and is reported as that.
    return { view: stillView(await readSaved(id).catch(() => [])), problem: toProblem(error) };
  }
}
