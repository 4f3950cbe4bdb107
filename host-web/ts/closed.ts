import { TurnkeepError } from './error.js';
import type { RawChat, RawSteps } from './generated/binding.js';
import type { Values } from './state.js';
import { NO_USAGE } from './steps.js';
import type { Source } from './view.js';
import { visit } from './wasm/tenant.js';

type Private = 'free' | 'bytesAddress' | 'overrides' | symbol;

/** @internal What a `Chat` calls: its conversation in the wasm, or what is left of it. */
export type Backing = Omit<RawChat, Private | 'state' | 'subscribeSteps' | 'view'> & {
  state(): Values;
  subscribeSteps(): RawSteps | undefined;
  view(): Source;
};

/** @internal A copy of `raw`, which has been shut down, that needs no memory in the wasm. */
export function closed(raw: RawChat, bytes: Uint8Array<ArrayBuffer>): Backing {
  const [stage, usage, unsettled, pending] = [
    raw.stage(),
    raw.usage(),
    raw.unsettled(),
    raw.pending(),
  ];
  const compactsAt = raw.compactsAt();
  const rawState = raw.state();
  const state = values(rawState.snapshot());
  rawState.free();
  const status = JSON.stringify({
    isIdle: true,
    usage: JSON.parse(usage),
    stage,
    pending: JSON.parse(pending),
  });
  return {
    ...remains(raw.conversationId(), bytes, status, refuse),
    historyBytes: () => visit((binding) => binding.exportHistory(bytes)),
    stage: () => stage,
    usage: () => usage,
    compactsAt: () => compactsAt,
    unsettled: () => unsettled,
    pending: () => pending,
    state: () => state,
    shutdown: async () => {},
  };
}

/** @internal What is left of a conversation that could not be opened again after a trap. */
export function lost(
  id: string,
  bytes: Uint8Array<ArrayBuffer>,
  why: string,
  released: Promise<void> | undefined,
): Backing {
  const fail = (): never => {
    const advice = '`historyBytes()` has all of it, and its store what was saved';
    throw new TurnkeepError('closed', `the conversation had to be closed: ${why}; ${advice}`);
  };
  return {
    ...remains(id, bytes, JSON.stringify({ isIdle: true, usage: NO_USAGE, pending: [] }), fail),
    stage: fail,
    usage: fail,
    compactsAt: fail,
    unsettled: fail,
    pending: fail,
    state: fail,
    shutdown: () => Promise.resolve(released).then(fail),
  };
}

function remains(id: string, bytes: Uint8Array<ArrayBuffer>, status: string, refuse: () => never) {
  const transcript = () => visit((binding) => binding.readTranscript(bytes));
  return {
    conversationId: () => id,
    historyBytes: () => bytes.slice(),
    transcript,
    view: () => ({
      update: () => `{"kept":0,"edits":[],"tail":${transcript()},"status":${status}}`,
      free: nothing,
    }),
    isIdle: () => true,

    subscribeSteps: nothing,
    supersede: nothing,
    cancelTurn: nothing,
    setModelOverride: nothing,
    setThinkingOverride: nothing,
    waitForIdle: async () => {},

    send: refuse,
    answer: refuse,
    resume: refuse,
    adopt: refuse,
    deliver: refuse,
    saved: refuse,
    sendTrigger: refuse,
    setHistoryBytes: refuse,
    clearHistory: refuse,
    compact: refuse,
    rewind: refuse,
    showVersion: refuse,
    forkBytes: refuse,
    settle: refuse,
  };
}

function values(json: string): Values {
  return {
    get(key) {
      const all = JSON.parse(json);
      return Object.hasOwn(all, key) ? JSON.stringify(all[key]) : undefined;
    },
    snapshot: () => json,
    set: refuse,
    free: nothing,
  };
}

function nothing(): undefined {}

function refuse(): never {
  throw new TurnkeepError('closed', 'the conversation is closed; open it again to go on');
}
