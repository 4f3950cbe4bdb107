// Steps, as the chunks of the AI SDK's UI message stream.

import type {
  PendingQuestion,
  Step,
  ToolCall,
  ToolResult,
  TranscriptEntry,
  TurnEnd,
  TurnStatus,
} from '../generated/types.js';
import { about, asksUser, file, sources, statusOf, toolError, type UIPart } from './messages.js';

const FINISH_REASONS: Record<Exclude<TurnStatus, 'failed'>, string> = {
  done: 'stop',
  waiting: 'tool-calls',
  cancelled: 'interrupted',
  truncated: 'length',
  blocked: 'content-filter',
};

/** @internal */
export const CHANGED = 'the conversation has changed elsewhere; load it again';

type Question = ToolCall & Partial<Pick<PendingQuestion, 'title' | 'approver' | 'turn'>>;

/** @internal What the client has of the message that is built. */
export interface Begun {
  id: string;
  /** The ids of its calls. */
  calls?: string[];
  /** The calls that the client has been asked to approve, each with the id of that approval. */
  asked?: [call: string, approval: string][];
  /** The calls that the client has just answered, each with its verdict. */
  verdicts?: [call: string, verdict: unknown][];
}

/** @internal Builds one assistant message. */
export class Chunks {
  readonly #calls: Set<string>;
  /** The calls in the last step that the client has been asked to approve. */
  readonly #asked: Map<string, string>;
  /** The user's questions, which they get at the end, since only then can they answer. */
  readonly #questions = new Map<string, Question>();
  /** The calls that the client has answered, and has heard no more of. */
  readonly #answered: Set<unknown>;
  /** The `start` chunk is held back until there is more, so that it can carry the turn's number. */
  #start: UIPart | undefined;
  #ready: UIPart[] = [];
  #block: { kind: 'text' | 'reasoning'; id: string } | undefined;
  #blocks = 0;
  /** The chunks of the step that is open. A step is one reply of the model, with its results. */
  #step: UIPart[] | undefined;
  #isReplyOver = false;
  #turn: number | undefined;
  #end: Pick<TurnEnd & Step, 'turn' | 'status' | 'error'> = { turn: 0, status: 'failed' };

  constructor({ id, calls, asked, verdicts }: Begun) {
    this.#answered = new Set(verdicts?.map(([call]) => call));
    [this.#calls, this.#asked] = [new Set(calls), new Map(asked)];
    this.#start = { type: 'start', messageId: id };
  }

  /** The chunks since the last call. */
  take(): UIPart[] {
    return this.#ready.splice(0);
  }

  has(callId: string): boolean {
    return this.#calls.has(callId);
  }

  add(step: Step): void {
    if (step.type === 'text') this.#write('text', step.text);
    else if (step.type === 'thought') this.#write('reasoning', step.text);
    else if (step.type === 'media' && !step.thought) this.#inReply(file(step));
    else if (step.type === 'citations') this.#inReply(...sources(step));
    else if (step.type === 'tool_call') this.call(step);
    else if (step.type === 'permission') this.#question(step);
    else if (step.type === 'tool_result') this.#result(step);
    else if (step.type === 'retry' && step.withdrawn && !this.#isReplyOver) this.#resetStep();
    else if (step.type === 'turn_start') this.#beginTurn(step.turn);
    else if (step.type === 'turn_end') this.#end = step;
  }

  /** Adds a reply of an earlier turn. */
  addStored({ thought, text, media, citations, toolCalls }: TranscriptEntry): void {
    if (thought) this.#write('reasoning', thought);
    if (text) this.#write('text', text);
    this.#inReply(...media.filter((item) => !item.thought).map(file), ...sources(citations));
    const calls = toolCalls.filter((call) => !asksUser(call));
    for (const call of calls) this.call({ ...call, ...call.pending });
    for (const call of calls) {
      const status = statusOf(call);
      if (status) this.#result({ ...call, status });
    }
    this.#closeStep();
  }

  call(call: Question): void {
    this.#calls.add(call.id);
    this.#inReply(input(call));
  }

  /**
   * Ends the message, with the questions that are still `pending` from earlier ones. Only now does
   * the client count as having been shown its turn.
   */
  finish(pending: PendingQuestion[], errorText?: string): void {
    const { turn, status, error } = this.#end;
    for (const question of pending) {
      if (!question.approver && question.turn <= turn) this.#questions.set(question.id, question);
    }
    this.#ask();
    this.#closeStep();
    // Without an error, the client would post those answers again and again.
    if (status !== 'failed' && this.#answered.size > 0) errorText ??= CHANGED;
    if (status !== 'failed' && !errorText) {
      // A turn that was taken back gives only its end, so it does not count as shown.
      const messageMetadata = { turn, status, ...(this.#turn === turn && { after: turn }) };
      this.#push({ type: 'finish', finishReason: FINISH_REASONS[status], messageMetadata });
      return;
    }
    // What a provider says may tell of the server, so the browser gets only the kind.
    errorText ??= `The answer failed (${error?.kind ?? 'interrupted'}).`;
    this.#push({ type: 'message-metadata', messageMetadata: { turn, status } });
    this.#push({ type: 'error', errorText });
  }

  #beginTurn(turn: number): void {
    this.#turn = turn;
    this.#closeStep();
    const messageMetadata = { turn, status: 'running' };
    this.#ready.push({ type: 'message-metadata', ...this.#start, messageMetadata });
    this.#start = undefined;
  }

  #question(question: Question): void {
    this.#isReplyOver = true;
    if (!question.approver) this.#questions.set(question.id, question);
    else if (this.#calls.has(question.id)) this.#push(input(question));
    else this.call(question);
  }

  #result({ id: toolCallId, status, output }: Omit<ToolResult, 'name'>): void {
    this.#isReplyOver = true;
    this.#questions.delete(toolCallId);
    if (status === 'ok') this.#push({ type: 'tool-output-available', toolCallId, output });
    else if (status === 'refused') this.#deny(toolCallId);
    else this.#push({ type: 'tool-output-error', toolCallId, errorText: toolError(status) });
  }

  /** The SDK's type of a denied part has an `approval`, even if nobody was asked. */
  #deny(toolCallId: string): void {
    const approvalId = this.#asked.get(toolCallId) ?? `${toolCallId} refused`;
    if (!this.#asked.has(toolCallId)) {
      this.#push({ type: 'tool-approval-request', approvalId, toolCallId, isAutomatic: true });
    }
    this.#push({ type: 'tool-approval-response', approvalId, approved: false });
    this.#push({ type: 'tool-output-denied', toolCallId });
  }

  /** `useChat` posts approvals only from the last step, and only if nothing else in it waits. */
  #ask(): void {
    if ([...this.#questions.keys()].every((id) => this.#asked.has(id))) return;
    this.#closeBlock();
    if (this.#step?.some((chunk) => chunk.toolMetadata)) {
      const rest = this.#step.filter((chunk) => !this.#questions.has(chunk.toolCallId as string));
      this.#resetStep();
      for (const chunk of rest) this.#push(chunk);
      this.#closeStep();
    }
    this.#isReplyOver = false;
    for (const [id, question] of this.#questions) {
      this.call(question);
      // A button answers the first part that has its id, so a question that is put again needs another.
      const approvalId = question.turn === this.#end.turn ? id : `${id} ${this.#end.turn}`;
      this.#push({ type: 'tool-approval-request', approvalId, toolCallId: id });
    }
  }

  #write(kind: 'text' | 'reasoning', delta: string): void {
    if (this.#block?.kind !== kind || this.#isReplyOver) {
      const id = String(this.#blocks++);
      this.#inReply({ type: `${kind}-start`, id });
      this.#block = { kind, id };
    }
    const type = kind === 'text' ? 'text-delta' : 'reasoning-delta';
    const last = this.#ready.at(-1);
    if (last?.type === type) last.delta += delta;
    else this.#push({ type, id: this.#block.id, delta });
  }

  #inReply(...chunks: UIPart[]): void {
    if (chunks.length === 0) return;
    if (this.#isReplyOver) this.#closeStep();
    this.#closeBlock();
    if (!this.#step) {
      this.#push({ type: 'start-step' });
      this.#step = [];
      this.#asked.clear();
    }
    for (const chunk of chunks) this.#push(chunk);
  }

  #resetStep(): void {
    if (!this.#step) return;
    this.#ready.push({ type: 'reset-step' });
    [this.#step, this.#block] = [[], undefined];
  }

  #closeBlock(): void {
    if (this.#block) this.#push({ type: `${this.#block.kind}-end`, id: this.#block.id });
    this.#block = undefined;
  }

  #closeStep(): void {
    this.#closeBlock();
    if (this.#step) this.#push({ type: 'finish-step' });
    [this.#step, this.#isReplyOver] = [undefined, false];
  }

  #push(chunk: UIPart): void {
    if (this.#start) this.#ready.push(this.#start);
    this.#start = undefined;
    this.#ready.push(chunk);
    this.#step?.push(chunk);
    this.#answered.delete(chunk.toolCallId);
  }
}

/** `providerExecuted` keeps the client from running the tool itself. */
function input(call: Question): UIPart {
  const named = { toolCallId: call.id, toolName: call.name, input: call.args };
  return { type: 'tool-input-available', ...named, providerExecuted: true, ...about(call) };
}
