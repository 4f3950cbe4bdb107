export type { Chat, Outcome, SendOptions } from './chat.js';
export { type Attachment, attachment, type Content } from './content.js';
export { TurnkeepError } from './error.js';
export type {
  Citations,
  ErrorInfo,
  ErrorKind,
  JsonValue,
  Media,
  PermissionRequest,
  Prompt,
  Step,
  ThinkingLevel,
  ToolCall,
  ToolResult,
  ToolStatus,
  TranscriptEntry,
  TranscriptToolCall,
  TurnEnd,
  TurnStatus,
  UnsettledCall,
  Usage,
} from './generated/types.js';
export { openChat, readTranscript } from './open.js';
export type { ChatOptions, Hooks, Verdict } from './options.js';
export type { State } from './state.js';
export { indexedDbStore } from './stores/indexed-db.js';
export { memoryStore } from './stores/memory.js';
export type { Lease, Store, Stored } from './stores/store.js';
export type { Tool, ToolContext } from './tool.js';
export type { Turn, TurnEndStep } from './turn.js';
