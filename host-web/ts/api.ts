// What `turnkeep` and `turnkeep/edge` both export.

export type { AnswerOptions, Chat, SendOptions, Settlement } from './chat.js';
export { type Attachment, attachment, type Content } from './content.js';
export type { DecisionScope, Decisions, Round } from './decisions.js';
export { TurnkeepError } from './error.js';
export type {
  Api,
  BuiltinTool,
  Citations,
  DecisionReport,
  DecisionSpec,
  Diff,
  ErrorInfo,
  ErrorKind,
  Flow,
  IfBusy,
  JsonValue,
  Judgement,
  Line,
  Media,
  ModelCall,
  Overrides,
  Part,
  PendingQuestion,
  PermissionRequest,
  Prompt,
  ProviderKind,
  Purpose,
  Role,
  Ruling,
  Source,
  Stage,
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
export {
  all,
  any,
  argEq,
  calledOk,
  confirmed,
  decided,
  eq,
  type Guard,
  isSet,
  not,
  type Rule,
} from './guards.js';
export type { Answer, DecisionModel, DecisionRequest, JudgeOptions, Question } from './judge.js';
export { exportHistory, openChat, openDecisions, readTranscript } from './open.js';
export type {
  CallbackContext,
  ChatOptions,
  Credential,
  DecisionsOptions,
  Hooks,
  Telemetry,
  Verdict,
} from './options.js';
export type { State } from './state.js';
export { indexedDbStore } from './stores/indexed-db.js';
export { memoryStore } from './stores/memory.js';
export type { Lease, Store, Stored } from './stores/store.js';
export { type Tool, type ToolContext, tool } from './tool.js';
export type { Fetch } from './transport.js';
export type { Turn, TurnEndStep } from './turn.js';
export type { Snapshot, View } from './view.js';
