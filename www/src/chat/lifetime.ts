// Opens and closes conversations. One that is left in mid-turn stays open until the turn is over.

import type { ErrorInfo } from 'turnkeep';
import { isBridged, isDemo } from '../address.js';
import { toProblem } from '../advice.js';
import { bookingDemo } from '../demo/booking.js';
import type { Settings } from '../settings.js';
import { report } from '../ui/toast.js';
import { assistant } from './assistant.js';
import { watchTurn } from './background.js';
import { openBridged } from './bridged.js';
import { type Conversation, type ScreenView, stillView } from './conversation.js';
import { readSaved, remove, store } from './library.js';
import { openLocal } from './local.js';

/** A conversation, or why there is none and what can be shown all the same. */
export interface Opened {
  view: ScreenView;
  conversation?: Conversation;
  problem?: ErrorInfo;
}

const left = new Map<string, { conversation: Conversation; settings: Settings; unwatch(): void }>();
let queue: Promise<unknown> = Promise.resolve();

/** Opens conversation `id`, or takes it back from the background. Call `leave` once. */
export function enter(id: string, settings: Settings) {
  const opening = inOrder(async (): Promise<Opened> => {
    // Settings are fixed at opening, so new ones cost the running turn.
    if (left.get(id)?.settings !== settings) await takeBack(id)?.close().catch(report);
    const conversation = takeBack(id);
    return conversation ? { view: conversation.view, conversation } : open(id, settings);
  });

  async function leave() {
    const { conversation } = await opening;
    // A bridged turn goes on in the server.
    if (!conversation || isBridged(id) || conversation.view.getSnapshot().isIdle) {
      return conversation?.close();
    }
    const onOver = () => inOrder(async () => takeBack(id)?.close()).catch(report);
    left.set(id, { conversation, settings, unwatch: watchTurn(id, conversation, onOver) });
  }

  return { opening, leave: () => inOrder(leave).catch(report) };
}

/** Deletes a conversation that is not on screen, and ends its turn if that still runs. */
export function erase(id: string): Promise<void> {
  return inOrder(async () => {
    await takeBack(id)?.close();
    await remove(id);
  });
}

function takeBack(id: string): Conversation | undefined {
  const found = left.get(id);
  left.delete(id);
  found?.unwatch();
  return found?.conversation;
}

/** Runs `task` after the opening and closing asked for so far, or this tab would be in its own way. */
function inOrder<T>(task: () => Promise<T>): Promise<T> {
  const done = queue.then(task);
  queue = done.catch(() => {});
  return done;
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
