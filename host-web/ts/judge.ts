import type { JudgeSpec, Line, ToolCall } from './generated/types.js';
import type { Awaitable, CallbackContext } from './options.js';

/** Who answers the questions, and on how much of the conversation. */
export interface JudgeOptions extends Omit<JudgeSpec, 'model' | 'facts'> {
  /** A model of Gemini's Decisions API, a chat model on any other provider, or your own. */
  model?: string | DecisionModel;
  /**
   * What it needs to know to judge consent and cannot see in the conversation, such as the user's
   * own time zone. A function is asked about each call, and consent is unsure if it throws.
   */
  facts?: string | ((call: ToolCall, context: CallbackContext) => Awaitable<string>);
}

/**
 * A judge of your own. It returns answers by question id. A question is `unsure` if its answer is
 * missing or does not fit, and all are if the function throws or runs out of time.
 */
export type DecisionModel = (
  request: DecisionRequest,
  context: CallbackContext,
) => Awaitable<Record<string, Answer>>;

/** What a {@link DecisionModel} is asked. */
export interface DecisionRequest {
  /** The recent lines, oldest first and clipped to size. */
  lines: Line[];
  /** The same as text for a model, in which no speaker's words can pass for another's. */
  text: string;
  /** The questions by id. That of a consent question is `confirmed:` and the tool's name. */
  questions: Record<string, Question>;
}

/** A question as it is put, with any options from the state filled in. */
export type Question = { instructions: string } & (
  | { type: 'boolean'; criteria?: { true: string; false: string } }
  | { type: 'choice'; criteria: Record<string, string> }
  | { type: 'score'; criteria: string[] }
);

/**
 * For a boolean, the `probability` of true; for a choice, an option's name; for a score, a level
 * from 0. The last two need a `confidence` or `probabilities` to count as sure.
 */
export type Answer =
  | { probability: number }
  | { choice: string; confidence?: number; probabilities?: Record<string, number> }
  | { score: number; confidence?: number; probabilities?: readonly number[] }
  | { type: 'refusal' };
