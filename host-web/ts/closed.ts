import { TurnkeepError } from './error.js';
import { type RawChat, type RawSteps, readTranscript } from './generated/binding.js';
import type { Values } from './state.js';
import type { Source } from './view.js';

/** @internal What a `Chat` calls: its conversation in the wasm, or what is left of it. */
export type Backing = Omit<RawChat, 'free' | 'state' | 'subscribeSteps' | 'view' | symbol> & {
  state(): Values;
  subscribeSteps(): RawSteps | undefined;
  view(): Source;
};

/** @internal A copy of `raw`, which has been shut down, that needs no memory in the wasm. */
export function closed(raw: RawChat): Backing {
  const [id, bytes, stage] = [raw.conversationId(), raw.historyBytes(), raw.stage()];
  const [usage, unsettled, state] = [raw.usage(), raw.unsettled(), values(raw.state())];
  const status = JSON.stringify({ isIdle: true, usage: JSON.parse(usage), stage });
  return {
    conversationId: () => id,
    historyBytes: () => bytes.slice(),
    transcript: () => readTranscript(bytes),
    view: () => ({
      update: () => `{"kept":0,"tail":${readTranscript(bytes)},"status":${status}}`,
      changed: nothing,
      free: nothing,
    }),
    stage: () => stage,
    usage: () => usage,
    unsettled: () => unsettled,
    state: () => state,
    isIdle: () => true,

    subscribeSteps: nothing,
    supersede: nothing,
    cancelTurn: nothing,
    setModelOverride: nothing,
    setThinkingOverride: nothing,
    waitForIdle: async () => {},
    shutdown: async () => {},
    compact: async () => false,

    send: refuse,
    sendTrigger: refuse,
    setHistoryBytes: refuse,
    clearHistory: refuse,
    rewind: refuse,
    fork: refuse,
    settle: refuse,
  };
}

function values(raw: Values): Values {
  const json = raw.snapshot();
  raw.free();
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
