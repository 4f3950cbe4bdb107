import type { Chat } from './chat.js';
import type { Attachment } from './content.js';
import type { Diff, JsonValue, ToolSpec } from './generated/types.js';
import type { OutputOf, StandardJsonSchema, StandardSchema } from './standard-schema.js';
import type { State } from './state.js';

/** A function that the model may call. `Schema` is the type of its `parameters`. */
export interface Tool<Schema = unknown> extends Omit<ToolSpec, 'parameters'> {
  /**
   * Its arguments: a JSON Schema with an object at the root, or a Standard Schema such as Zod's,
   * which also types and parses them.
   */
  parameters?: Schema & ParametersFor<Schema>;
  /**
   * Does the work. The model reads what it returns, as JSON, or the message of what it throws.
   *
   * A throw says that nothing happened. If you cannot tell, throw a `TurnkeepError` of kind
   * `interrupted`, and the call is recorded `unknown`.
   */
  run(args: Args<Schema>, context: ToolContext): unknown;
}

type ParametersFor<Schema> = Schema extends StandardSchema ? StandardJsonSchema : object;

type Args<Schema> = Schema extends StandardSchema ? OutputOf<Schema> : Record<string, JsonValue>;

/** What a running tool can reach. */
export interface ToolContext {
  /** Aborts when the turn is cancelled or the call times out. */
  readonly signal: AbortSignal;
  /**
   * A UUID for this call, stored before the tool starts. Pass it to the system you call: after a
   * reload, `unsettled()` gives it back to look the outcome up by.
   */
  readonly idempotencyKey: string;
  /** The id of the call, as in its steps. */
  readonly callId: string;
  /** The conversation's state. */
  readonly state: State;
  /** The conversation that made the call. Waiting for its turn to end would wait for this tool. */
  readonly chat: Chat;
  /** Tells subscribers how far the tool is. The model does not see it. */
  readonly progress: (text: string) => void;
  /** Tells subscribers of a change to a file. The model does not see it. */
  readonly diff: (diff: Diff) => void;
  /** Adds inline media to the result, for the model to look at. */
  readonly attach: (media: Attachment) => void;
}
