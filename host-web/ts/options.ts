import type { Conversation } from './conversation.js';
import type {
  AgentSpec,
  Overrides,
  PermissionRequest,
  Prompt,
  ToolCall,
  ToolResult,
  TurnEnd,
} from './generated/types.js';
import type { DecisionModel, JudgeOptions } from './judge.js';
import type { Describable } from './schemas/standard-schema.js';
import type { Setup } from './setup.js';
import type { Store } from './stores/store.js';
import type { Tool } from './tool.js';
import type { Fetch } from './transport.js';

export type Awaitable<T> = T | PromiseLike<T>;

/**
 * How a conversation is set up. `Schemas` has each tool's `parameters`, and `Response` is the
 * `responseSchema`. Both are inferred.
 */
export interface ChatOptions<Schemas = Record<string, unknown>, Response = unknown>
  extends Omit<AgentSpec, 'system' | 'tools' | 'judge' | 'responseSchema'> {
  /**
   * The system instruction, or a function that is asked once in each turn, before its first request.
   * If that throws or takes over 30 s, the turn fails. A provider's prompt cache hits only while the
   * text stays the same.
   */
  system?: string | ((context: CallbackContext) => Awaitable<string>);
  /** The Gemini API key. None is needed behind a proxy that adds its own. */
  apiKey?: string | undefined;
  /** Asked before every request, instead of a fixed key. */
  credentials?: () => Awaitable<Credential>;
  /** Makes the requests instead of the global `fetch`. */
  fetch?: Fetch;
  /** Names the conversation, so that it can be found in the store again. A UUID by default. */
  id?: string;
  /** Keeps the conversation, and continues it if it is there already. */
  store?: Store;
  /** Starts from `historyBytes()`. With a store, the id must be new to it. */
  history?: Uint8Array;
  /**
   * Has every answer come as JSON, which is checked and parsed into the turn's `output`. It is a
   * JSON Schema, or a Standard Schema such as Zod's, which also types the output.
   */
  responseSchema?: Describable<Response>;
  /** The application's tools, by name. */
  tools?: { [Name in keyof Schemas]: Tool<Schemas[Name]> };
  /**
   * Asks a person about a call that its rule leaves to one. `signal` aborts, and the call does not
   * run, if the turn is cancelled or a new message arrives first.
   *
   * With `'later'` the question is stored and the turn ends `waiting`, for any process to `answer`.
   */
  onPermission?:
    | 'later'
    | ((request: PermissionRequest, context: CallbackContext) => Awaitable<Verdict>);
  /** Reports turns, model calls and tools. `openTelemetry()` of `turnkeep/otel` makes one. */
  telemetry?: Telemetry;
  /** Functions that run around each turn and tool call. */
  hooks?: Hooks;
  /** Who judges consent and answers the questions. Gemini's Decisions API by default. */
  judge?: JudgeOptions | DecisionModel;
  /**
   * Picks the model and thinking level of each turn. A level above the configured one is lowered to
   * it, and an override that was set by hand wins. If it returns nothing, throws or takes over 30 s,
   * the turn uses the configured values.
   */
  router?: (prompt: Prompt, context: CallbackContext) => Awaitable<Overrides | undefined>;
}

/** What `openTelemetry()` of `turnkeep/otel` gives. */
export interface Telemetry {
  /** Whose conventions it reports in. */
  readonly standard: 'OpenTelemetry';
  /** @internal Wraps the functions of one conversation, so that they are traced. */
  instrument(recipe: { spec: string; setup: Setup }, conversation: Conversation): Setup;
}

/** The options of a chat that mean something to decisions on their own. */
export const DECISIONS_OPTIONS = [
  'decisions',
  'judge',
  'apiKey',
  'credentials',
  'provider',
  'model',
  'project',
  'location',
  'baseUrl',
  'headers',
  'fetch',
] as const;

/** The questions, their judge, and how it is reached. A judge that is a function needs no key. */
export type DecisionsOptions = Pick<ChatOptions, (typeof DECISIONS_OPTIONS)[number]>;

/** Sent in the provider's header for keys, or as `authorization: Bearer …`. */
export type Credential = { apiKey: string } | { bearer: string };

/** Only `true` allows. The model reads the reason for a refused call. */
export type Verdict = boolean | { refuse: string };

/** Given to a function that turnkeep waits for. */
export interface CallbackContext {
  /** Aborts when the answer is no longer wanted. */
  readonly signal: AbortSignal;
}

/**
 * A "before" hook that throws or takes over 30 s refuses. The failure of an "after" hook goes to
 * `console.warn` and changes nothing.
 */
export interface Hooks {
  /** Runs before the prompt is logged. A refusal keeps it out and ends the turn `blocked`. */
  beforeTurn?: (prompt: Prompt, context: CallbackContext) => Awaitable<Verdict>;
  /** Runs once the turn is stored and before its last step, so the conversation is still busy. */
  afterTurn?: (end: TurnEnd, context: CallbackContext) => unknown;
  /** Runs when the tool's rule has admitted a call. A refusal stops the call, not the turn. */
  beforeTool?: (call: ToolCall, context: CallbackContext) => Awaitable<Verdict>;
  /** Runs when a call has its result, including a refusal. */
  afterTool?: (result: ToolResult, context: CallbackContext) => unknown;
}
