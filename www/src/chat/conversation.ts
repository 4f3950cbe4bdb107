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

/** A snapshot, with what only a bridged conversation has. */
export interface Screen extends Snapshot {
  readonly isStarting?: boolean;
  readonly plan?: Extract<Step, { type: 'plan' }>['entries'];
  /** Why this is no longer up to date. It passes by itself once the server is back. */
  readonly outage?: ErrorInfo;
}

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
  send(parts: readonly (Media | string)[], overrides: Overrides): Promise<void>;
  stop(): void;
  /** Ends a running turn, and goes back to before `turn`. */
  rewind?(turn: number): Promise<void>;
  /** What the call that waits for approval would change. */
  changes(request: PermissionRequest): PermissionRequest['diffs'];
  answer(request: PermissionRequest, isAllowed: boolean): void;
  unsettled(): UnsettledCall[];
  settle(id: string, outcome: Settlement): Promise<void>;
  compact?(): Promise<boolean>;
  clear(): Promise<void>;
  close(): Promise<void>;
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
  return { subscribe: () => () => {}, getSnapshot: () => snapshot };
}
