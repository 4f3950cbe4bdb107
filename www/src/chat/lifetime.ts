// Opens and closes conversations. One that is left in mid-turn stays open until the turn is over.

import type { ErrorInfo } from 'turnkeep';
import { isBridged, isDemo } from '../address.js';
import { toProblem } from '../advice.js';
import { bookingDemo } from '../demo/booking.js';
import type { Settings } from '../settings.js';
import { report } from '../ui/toast.js';
import { assistant } from './assistant.js';
import { noteAnswering, noteOnScreen, noteQuestions } from './background.js';
import { openBridged } from './bridged.js';
import { type Conversation, isAtRest, type ScreenView, stillView } from './conversation.js';
import { readSaved, remove, store } from './library.js';
import { openLocal } from './local.js';

/** A conversation, or why there is none and what can be shown all the same. */
export interface Opened {
  view: ScreenView;
  conversation?: Conversation;
  problem?: ErrorInfo;
  /** The settings that the conversation was opened with. */
  settings?: Settings;
}

const left = new Map<string, { opened: Opened; unwatch(): void }>();
let queue: Promise<unknown> = Promise.resolve();

/** Opens conversation `id`, or takes it back from the background. Call `leave` once. */
export function enter(id: string, settings: Settings) {
  noteOnScreen(id);
  const opening = inOrder(async () => takeBack(id) ?? open(id, settings));

  async function leave() {
    const opened = await opening;
    const { conversation, view } = opened;
    // A bridged turn goes on in the server.
    if (isBridged(id) || isAtRest(view.getSnapshot())) return conversation?.close();
    const close = () => inOrder(async () => takeBack(id)?.conversation?.close()).catch(report);
    left.set(id, { opened, unwatch: view.subscribe((screen) => isAtRest(screen) && close()) });
    noteAnswering(id, true);
  }

  return { opening, leave: () => inOrder(leave).catch(report) };
}

/** Deletes a conversation that is not on screen, and ends its turn if that still runs. */
export function erase(id: string): Promise<void> {
  return inOrder(async () => {
    await takeBack(id)?.conversation?.close();
    await remove(id);
    noteQuestions(id, []);
  });
}

function takeBack(id: string): Opened | undefined {
  const found = left.get(id);
  left.delete(id);
  found?.unwatch();
  noteAnswering(id, false);
  return found?.opened;
}

/**
 * Runs `task` after all earlier opening and closing, so that this tab never meets its own lease.
 */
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
    if (!isBridged(id)) watchQuestions(id, conversation.view);
    return { view: conversation.view, conversation, settings };
  } catch (error) {
    // If reading fails too, the cause is most likely the same, so only the first error is shown.
    const view = stillView(await readSaved(id).catch(() => []));
    return { view, problem: toProblem(error), settings };
  }
}

function watchQuestions(id: string, view: ScreenView) {
  let last: unknown;
  view.subscribe(({ pending }) => {
    if (pending !== last) noteQuestions(id, pending);
    last = pending;
  });
}
