// Steps, as the chunks of the AI SDK's UI message stream.

import type {
  Step,
  ToolCall,
  ToolResult,
  TranscriptEntry,
  TurnStatus,
} from '../generated/types.js';
import { file, sources, toolError, turnError, type UIPart } from './messages.js';

const FINISH_REASONS: Record<TurnStatus, string> = {
  done: 'stop',
  waiting: 'tool-calls',
  cancelled: 'interrupted',
  truncated: 'length',
  blocked: 'content-filter',
  failed: 'error',
};

/** @internal Builds one assistant message. */
export class Chunks {
  /** The calls that the client's copy of the message has. */
  readonly calls: Set<string>;
  #ready: UIPart[] = [];
  #block: { kind: 'text' | 'reasoning'; id: string } | undefined;
  #blocks = 0;
  /** Whether a model call's part of the message is open, and whether its calls have begun to end. */
  #step: 'none' | 'open' | 'ending' = 'none';
  #end: Extract<Step, { type: 'turn_end' }> | undefined;

  constructor(messageId: string, calls: string[] = []) {
    this.calls = new Set(calls);
    this.#ready.push({ type: 'start', messageId });
  }

  /** The chunks since the last call. */
  take(): UIPart[] {
    return this.#ready.splice(0);
  }

  add(step: Step): void {
    switch (step.type) {
      case 'turn_start':
        return this.#push({ type: 'message-metadata', messageMetadata: { turn: step.turn } });
      case 'text':
        return this.#write('text', step.text);
      case 'thought':
        return this.#write('reasoning', step.text);
      case 'media':
        return step.thought ? undefined : this.#inStep(file(step));
      case 'citations':
        return this.#push(...sources(step));
      case 'tool_call':
        return this.call(step);
      case 'permission':
        return this.#question(step);
      case 'tool_result':
        return this.result(step);
      case 'retry':
        if (!step.withdrawn || this.#step !== 'open') return;
        this.#closeBlock();
        return this.#push({ type: 'reset-step' });
      case 'turn_end':
        this.#end = step;
    }
  }

  /** Adds what earlier turns gave the message. */
  addStored(entry: TranscriptEntry): void {
    this.#closeStep();
    if (entry.thought) this.#write('reasoning', entry.thought);
    if (entry.text) this.#write('text', entry.text);
    for (const media of entry.media) if (!media.thought) this.#inStep(file(media));
    this.#push(...sources(entry.citations));
    for (const call of entry.toolCalls) this.call(call);
    for (const { status, pending, ...call } of entry.toolCalls) {
      if (status) this.result({ ...call, status });
      if (pending) this.#question(pending);
    }
    this.#closeStep();
  }

  call(call: ToolCall): void {
    this.calls.add(call.id);
    this.#inStep(input(call));
  }

  result({ id: toolCallId, status, output }: Omit<ToolResult, 'name'>): void {
    if (!this.calls.has(toolCallId)) return;
    if (this.#step === 'open') this.#step = 'ending';
    if (status === 'ok') this.#push({ type: 'tool-output-available', toolCallId, output });
    else if (status === 'refused') this.#push({ type: 'tool-output-denied', toolCallId });
    else this.#push({ type: 'tool-output-error', toolCallId, errorText: toolError(status) });
  }

  /** Ends the message. Only now does the client count as having been shown its turn. */
  finish(): void {
    this.#closeStep();
    const { turn = 0, status = 'failed', error = { kind: 'interrupted' } } = this.#end ?? {};
    if (status === 'failed') {
      this.#push({ type: 'message-metadata', messageMetadata: { status } });
      return this.#push({ type: 'error', errorText: turnError(error) });
    }
    const messageMetadata = { turn, after: turn, status };
    this.#push({ type: 'finish', finishReason: FINISH_REASONS[status], messageMetadata });
  }

  /** A question's reason may quote the judge or its server, so it stays here. */
  #question(question: ToolCall & { title?: string; approver?: string }): void {
    const { id, title, approver } = question;
    if (!this.calls.has(id)) this.call(question);
    if (this.#step === 'open') this.#step = 'ending';
    const waits = approver && { toolMetadata: { waitsFor: approver } };
    this.#push({ ...input(question), ...(title && { title }), ...waits });
    if (!approver) this.#push({ type: 'tool-approval-request', approvalId: id, toolCallId: id });
  }

  #write(kind: 'text' | 'reasoning', delta: string): void {
    if (this.#block?.kind !== kind || this.#step !== 'open') {
      const id = String(this.#blocks++);
      this.#inStep({ type: `${kind}-start`, id });
      this.#block = { kind, id };
    }
    const [type, last] = [`${kind}-delta`, this.#ready.at(-1)];
    if (last?.type === type) last.delta += delta;
    else this.#push({ type, id: this.#block.id, delta });
  }

  #inStep(chunk: UIPart): void {
    if (this.#step === 'ending') this.#closeStep();
    this.#closeBlock();
    if (this.#step === 'none') this.#push({ type: 'start-step' });
    this.#step = 'open';
    this.#push(chunk);
  }

  #closeBlock(): void {
    if (this.#block) this.#push({ type: `${this.#block.kind}-end`, id: this.#block.id });
    this.#block = undefined;
  }

  #closeStep(): void {
    this.#closeBlock();
    if (this.#step !== 'none') this.#push({ type: 'finish-step' });
    this.#step = 'none';
  }

  #push(...chunks: UIPart[]): void {
    this.#ready.push(...chunks);
  }
}

function input({ id, name, args }: ToolCall): UIPart {
  return {
    type: 'tool-input-available',
    toolCallId: id,
    toolName: name,
    input: args,
    providerExecuted: true,
  };
}
