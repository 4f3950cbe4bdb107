// The view of a conversation that runs in `turnkeep serve`. Core works out the changes there.

import { EventSourceParserStream } from 'eventsource-parser/stream';
import {
  type ErrorInfo,
  type Snapshot,
  type Step,
  type TranscriptEntry,
  type TranscriptToolCall,
  TurnkeepError,
  type UnsettledCall,
} from 'turnkeep';
import { type Screen, type ScreenView, stillView } from '../chat/conversation.js';
import { sharedValue } from '../shared-value.js';
import { dismiss } from '../ui/toast.js';
import { request, unreachable } from './server.js';
import { sessionPath } from './sessions.js';

const RECONNECT_MS = 1000;

interface Update extends Pick<Screen, 'isStarting' | 'isElsewhere' | 'choices'> {
  kept: number;
  edits: Edit[];
  tail: TranscriptEntry[];
  status: Omit<Snapshot, 'entries'>;
  unsettled: UnsettledCall[];
}

/** What an entry has gained, and the calls that replace some of its own. */
interface Edit extends Pick<TranscriptEntry, 'text' | 'thought' | 'decisions'> {
  entry: number;
  calls: [index: number, call: TranscriptToolCall][];
}

/** Resolves once there is a transcript, and from then on reconnects until `signal` aborts. */
export function remoteView(id: string, signal: AbortSignal) {
  const screen = sharedValue<Screen>(stillView([]).getSnapshot());
  const view: ScreenView = { getSnapshot: screen.get, subscribe: screen.subscribe };
  const amend = (change: Partial<Screen>) => screen.set({ ...screen.get(), ...change });
  let unsettled: UnsettledCall[] = [];

  function update({ kept, edits, tail, status, unsettled: calls, ...rest }: Update) {
    const { entries, plan, outage } = screen.get();
    // An error from during the outage was caused by it, and no longer applies.
    if (outage) dismiss();
    unsettled = calls;
    const staying = entries.slice(0, kept);
    for (const edit of edits) {
      const old = staying[edit.entry];
      if (old) staying[edit.entry] = edited(old, edit);
    }
    screen.set({ ...status, ...rest, entries: [...staying, ...tail], plan });
  }

  /** Only the plan is taken from the steps, since the view has everything else. */
  function step(step: Step) {
    if (step.type === 'plan') amend({ plan: step.entries });
    if (step.type === 'turn_end') amend({ plan: undefined });
  }

  return new Promise<{ view: ScreenView; unsettled(): UnsettledCall[] }>((resolve, reject) => {
    let isOpen = false;
    function take(name: string | undefined, data: unknown) {
      if (name === 'step') step(data as Step);
      if (name !== 'view') return;
      update(data as Update);
      isOpen = true;
      resolve({ view, unsettled: () => unsettled });
    }
    async function follow() {
      if (signal.aborted) return;
      const outage = await listen(id, signal, take);
      if (!isOpen) return reject(outage);
      amend({ outage, isStarting: false, isCompacting: false, plan: undefined });
      setTimeout(follow, RECONNECT_MS);
    }
    void follow();
  });
}

function edited(old: TranscriptEntry, { text, thought, decisions, calls }: Edit): TranscriptEntry {
  const replacements = new Map(calls);
  return {
    ...old,
    text: old.text + text,
    thought: old.thought + thought,
    decisions: [...old.decisions, ...decisions],
    toolCalls: old.toolCalls.map((call, index) => replacements.get(index) ?? call),
  };
}

/** Reads events until that fails, and gives the reason. `EventSource` could not send the token. */
async function listen(
  id: string,
  signal: AbortSignal,
  take: (name: string | undefined, data: unknown) => void,
): Promise<TurnkeepError> {
  try {
    const { body } = await request(`${sessionPath(id)}/events`, { signal });
    const text = body?.pipeThrough(new TextDecoderStream());
    const events = text?.pipeThrough(new EventSourceParserStream()).getReader();
    for (let next = await events?.read(); next?.value; next = await events?.read()) {
      const data = JSON.parse(next.value.data);
      if (next.value.event === 'error') return toError(data);
      take(next.value.event, data);
    }
  } catch (error) {
    if (error instanceof TurnkeepError) return error;
  }
  return unreachable();
}

const toError = ({ kind, message }: ErrorInfo) => new TurnkeepError(kind, message);
