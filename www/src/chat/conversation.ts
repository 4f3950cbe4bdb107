import type {
  ErrorInfo,
  Media,
  Overrides,
  PermissionRequest,
  Settlement,
  Snapshot,
  Step,
  TranscriptEntry,
  UnsettledCall,
} from 'turnkeep';
import { sharedValue } from '../shared-value.js';

/** A snapshot, with what only a bridged conversation has. */
export interface Screen extends Snapshot {
  readonly isStarting?: boolean;
  /** Whether another program has the conversation open, so that it can only be followed. */
  readonly isElsewhere?: boolean;
  readonly choices?: Choices;
  readonly plan?: Extract<Step, { type: 'plan' }>['entries'];
  /** Why the screen is out of date. It clears by itself once the server is back. */
  readonly outage?: ErrorInfo;
}

/** The mode and the model of a coding agent's next turn, and those that it offers. */
export interface Choices {
  mode: string | null;
  modes: string[];
  /** The modes in which the agent acts without asking. */
  unasking: string[];
  model: string | null;
  models: string[];
}

/** A call that waits for the visitor's approval. */
export type Question = Omit<PermissionRequest, 'diffs'> & Partial<PermissionRequest>;

export interface ScreenView {
  readonly subscribe: (run: (screen: Screen) => void) => () => void;
  readonly getSnapshot: () => Screen;
}

/** All that the page asks of a conversation, wherever that runs. What one cannot do is absent. */
export interface Conversation {
  readonly view: ScreenView;
  /** The size of the context, in tokens, at which older turns are summarised. */
  readonly contextLimit?: number;
  /** Resolves once the message is taken. It interrupts a turn that is running. */
  send(parts: readonly (Media | string)[], overrides: Overrides, replace?: number): Promise<void>;
  /** Stops a turn or a compaction. */
  stop(): void;
  regenerate?(turn: number, overrides: Overrides): Promise<void>;
  /** Goes on with a turn that failed, and says whether there was one. */
  resume?(overrides: Overrides): Promise<boolean>;
  showVersion?(turn: number): Promise<void>;
  /** What the call that waits for approval would change. */
  changes(question: Question): PermissionRequest['diffs'];
  answer(question: Question, isAllowed: boolean, overrides: Overrides): Promise<void>;
  unsettled(): UnsettledCall[];
  settle(id: string, outcome: Settlement): Promise<void>;
  compact?(): Promise<boolean>;
  clear(): Promise<void>;
  /** Starts a coding agent unless it runs, and sets what is given. */
  choose?(choice: { mode?: string; model?: string }): Promise<void>;
  /**
   * Has the server close the conversation, and gives the command that continues it in a terminal.
   */
  release?(): Promise<string>;
  close(): Promise<void>;
}

/** The last turn that the visitor has been shown. */
export function lastTurn(view: ScreenView): number {
  return view.getSnapshot().entries.at(-1)?.turn ?? 0;
}

export function isAtRest({ isIdle, isCompacting, isStarting }: Screen): boolean {
  return isIdle && !isCompacting && !isStarting;
}

/** The question to put to the visitor now. A stored one waits until what runs before it is done. */
export function questionOf(screen: Screen): Question | undefined {
  if (screen.outage || screen.isElsewhere) return undefined;
  return screen.isIdle ? screen.pending.find(({ approver }) => !approver) : screen.permission;
}

/** The view of a transcript that can only be read. */
export function stillView(entries: TranscriptEntry[]): ScreenView {
  const usage = {
    promptTokens: 0,
    cachedTokens: 0,
    outputTokens: 0,
    thoughtTokens: 0,
    totalTokens: 0,
    contextTokens: 0,
  };
  const snapshot = { entries, isIdle: true, usage, pending: [] };
  const { get, subscribe } = sharedValue<Screen>(snapshot);
  return { subscribe, getSnapshot: get };
}
