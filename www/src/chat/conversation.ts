import type {
  Content,
  Outcome,
  Overrides,
  PermissionRequest,
  TranscriptEntry,
  UnsettledCall,
  View,
} from 'turnkeep';

/** All that the page asks of a conversation, wherever that runs. */
export interface Conversation {
  readonly view: View;
  /** The size of the context, in tokens, at which older turns are summarised. */
  readonly contextLimit: number;
  /** Resolves once the message is taken. It interrupts a turn that is running. */
  send(content: Content, overrides: Overrides): Promise<void>;
  stop(): void;
  /** Ends a running turn, and goes back to before `turn`. */
  rewind(turn: number): Promise<void>;
  /** What the call that waits for approval would change. */
  changes(request: PermissionRequest): PermissionRequest['diffs'];
  answer(request: PermissionRequest, isAllowed: boolean): void;
  unsettled(): UnsettledCall[];
  settle(id: string, outcome: Outcome): Promise<void>;
  compact(): Promise<boolean>;
  clear(): Promise<void>;
  close(): Promise<void>;
}

/** The view of a transcript that can only be read. */
export function stillView(entries: TranscriptEntry[]): View {
  const usage = {
    promptTokens: 0,
    cachedTokens: 0,
    outputTokens: 0,
    thoughtTokens: 0,
    totalTokens: 0,
    contextTokens: 0,
  };
  const snapshot = { entries, isIdle: true, usage };
  return { subscribe: () => () => {}, getSnapshot: () => snapshot };
}
