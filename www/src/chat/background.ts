// What the conversations are doing that are not on screen.

import { server } from '../served/server.js';
import { sessions } from '../served/sessions.js';
import { sharedValue } from '../shared-value.js';
import { onStored, recall, remember } from '../storage.js';
import type { Screen } from './conversation.js';

const ASK_EVERY_MS = 1500;

export type Activity = 'Answering' | 'Needs you';
type Activities = Record<string, Activity | undefined>;

/** By the conversation's id. */
export const activities = sharedValue<Activities>({});

/** The conversations whose turn goes on in this tab. */
const answering = new Set<string>();
let served: Activities = {};
let onScreen: string | undefined;

/** Keeps `activities` up to date with other tabs and the server. */
export function watchBackground(): void {
  onStored('questions', update);
  if (server?.agents.length) void askServer();
}

export function noteOnScreen(id: string): void {
  onScreen = id;
  update();
}

export function noteAnswering(id: string, isAnswering: boolean): void {
  answering[isAnswering ? 'add' : 'delete'](id);
  update();
}

/** Remembers until when a question waits, so that the list need not open every conversation. */
export function noteQuestions(id: string, pending: Screen['pending']): void {
  const [known, until] = [questions(), pending.at(-1)?.expiresAt];
  if (known[id] === until) return;
  remember('questions', JSON.stringify({ ...known, [id]: until }));
  update();
}

function questions(): Record<string, number | undefined> {
  return JSON.parse(recall('questions') ?? '{}');
}

async function askServer() {
  // A server that is down has nothing going on.
  if (!document.hidden) served = await sessions.activities().catch(() => ({}));
  update();
  setTimeout(askServer, ASK_EVERY_MS);
}

function update() {
  const next = { ...served };
  for (const [id, until = 0] of Object.entries(questions())) {
    if (until > Date.now()) next[id] = 'Needs you';
  }
  for (const id of answering) next[id] = 'Answering';
  if (onScreen) next[onScreen] = undefined;
  if (JSON.stringify(next) !== JSON.stringify(activities.get())) activities.set(next);
}
