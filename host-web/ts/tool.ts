import type { Chat } from './chat.js';
import type { Attachment } from './content.js';
import type { Diff, JsonValue, ToolSpec } from './generated/types.js';
import type { Describable, Parsed } from './schemas/standard-schema.js';
import type { State } from './state.js';

/** A function that the model may call. `Schema` is the type of its `parameters`. */
export interface Tool<Schema = unknown> extends Omit<ToolSpec, 'parameters'> {
  /**
   * Its arguments: a JSON Schema for an object, or a Standard Schema such as Zod's,
   * which also types and parses them.
   */
  parameters?: Describable<Schema>;
  /**
   * Does the work. The model reads what it returns, as JSON, or the message of what it throws.
   *
   * A throw does not prove that nothing happened, so a repeat of the call gets the same
   * `idempotencyKey`, and `once` stays spent. When you know that the call had no effect, throw a
   * `TurnkeepError` of kind `not_done`.
   */
  run(args: Parsed<Schema, Record<string, JsonValue>>, context: ToolContext): unknown;
  /**
   * The sentence that a person and the judge see beside the arguments. The call is refused if this
   * throws, or changes the arguments that `run` would get.
   */
  describe?(args: Parsed<Schema, Record<string, JsonValue>>): string | PromiseLike<string>;
  /**
   * Has a person asked unless the tool has a guard, or some rule, even one by prefix, says otherwise.
   * For tools that the application did not write.
   */
  askByDefault?: boolean;
}

/**
 * Gives the tool back. TypeScript infers the arguments of `run` only for a tool that is written
 * inside this call or that of `openChat`, and not for one that a function returns.
 */
export function tool<Schema>(definition: Tool<Schema>): Tool<Schema> {
  return definition;
}

/** What a running tool can reach. */
export interface ToolContext {
  /** Aborts when the turn is cancelled or the call times out. */
  readonly signal: AbortSignal;
  /**
   * A UUID for this call, stored before the tool starts. Pass it to the system you call: after a
   * reload, `unsettled()` gives it back to look the outcome up by. A call that repeats one which
   * may have taken effect gets that call's key.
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
