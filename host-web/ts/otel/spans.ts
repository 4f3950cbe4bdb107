import {
  type Attributes,
  type Context,
  context,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import type {
  AgentSpec,
  ModelCall,
  Prompt,
  ProviderKind,
  ToolResult,
  TurnEnd,
  TurnStatus,
  Usage,
} from '../generated/types.js';

const PROVIDERS: Record<ProviderKind, string> = {
  gemini: 'gcp.gemini',
  vertex: 'gcp.vertex_ai',
  anthropic: 'anthropic',
  'openai-compatible': 'openai',
  ollama: 'ollama',
};

const FINISH_REASONS: Record<TurnStatus, string> = {
  done: 'stop',
  waiting: 'tool_call',
  cancelled: 'cancelled',
  truncated: 'length',
  blocked: 'content_filter',
  failed: 'error',
};

interface Settings {
  tracer: Tracer;
  agentName: string | undefined;
  recordContent: boolean;
}

/**
 * @internal The spans of one conversation, which has one turn at a time. All are timed by `Date`, as
 * core times a model call, so that none sticks out of its parent.
 */
export class Spans {
  readonly #settings: Settings;
  readonly #providers: { model: string; judge: string };
  #turn: { span: Span; conversation: Attributes } | undefined;
  /** The tools' spans by call id, until core has said how each call came out. */
  readonly #tools = new Map<string, { span: Span; returned?: Date }>();

  constructor(settings: Settings, { provider = 'gemini', judge }: AgentSpec) {
    this.#settings = settings;
    this.#providers = {
      model: PROVIDERS[provider],
      judge: judge?.model === 'custom' ? 'custom' : PROVIDERS[judge?.provider ?? provider],
    };
  }

  /** The turn's parent is the active span, since a turn runs in the async context of its sender. */
  startTurn(id: string, turn: number, { origin, content }: Prompt): void {
    const { tracer, agentName } = this.#settings;
    const conversation = { 'gen_ai.conversation.id': id };
    const attributes = {
      ...conversation,
      'gen_ai.operation.name': 'invoke_agent',
      'gen_ai.provider.name': this.#providers.model,
      'gen_ai.agent.name': agentName,
      'turnkeep.turn': turn,
      'turnkeep.origin': origin,
    };
    const name = agentName ? `invoke_agent ${agentName}` : 'invoke_agent';
    const span = tracer.startSpan(name, { attributes, startTime: new Date() });
    this.#turn = { span, conversation };
    if (origin !== 'user' && origin !== 'trigger') return;
    const parts = content.flatMap((part) => ('text' in part ? textPart(part.text) : []));
    this.#record(span, 'gen_ai.input.messages', [{ role: 'user', parts }]);
  }

  endTurn({ status, text, usage, calls, error }: TurnEnd): void {
    const span = this.#turn?.span;
    if (!span) return;
    for (const call of calls) this.#addModelCall(call);
    span.setAttributes({ 'turnkeep.status': status, ...tokens(usage) });
    this.#record(span, 'gen_ai.output.messages', [
      { role: 'assistant', parts: textPart(text), finish_reason: FINISH_REASONS[status] },
    ]);
    this.#close(error?.kind);
  }

  /** After a trap, core tells nothing more of the turn. */
  cutShort(kind: string): void {
    this.#turn?.span.setAttribute('turnkeep.status', 'failed');
    this.#close(kind);
  }

  inTurn<T>(work: () => T): T {
    return context.with(this.#context(), work);
  }

  /** `args` is JSON. */
  runTool<T>(call: { id: string; name: string; args: string }, run: () => Promise<T>): Promise<T> {
    const attributes = {
      ...this.#turn?.conversation,
      'gen_ai.operation.name': 'execute_tool',
      'gen_ai.tool.name': call.name,
      'gen_ai.tool.type': 'function',
      'gen_ai.tool.call.id': call.id,
      'gen_ai.tool.call.arguments': this.#settings.recordContent ? call.args : undefined,
    };
    const [parent, options] = [this.#context(), { attributes, startTime: new Date() }];
    const span = this.#settings.tracer.startSpan(`execute_tool ${call.name}`, options, parent);
    const tool: { span: Span; returned?: Date } = { span };
    this.#tools.set(call.id, tool);
    return context.with(trace.setSpan(parent, span), run).finally(() => {
      tool.returned = new Date();
    });
  }

  /** A call that never ran has no span. */
  endTool({ id, status, output }: Omit<ToolResult, 'name'>): void {
    const tool = this.#tools.get(id);
    if (!tool) return;
    this.#tools.delete(id);
    if (status === 'ok') this.#record(tool.span, 'gen_ai.tool.call.result', output);
    end(tool.span.setAttribute('turnkeep.status', status), status, tool.returned);
  }

  #addModelCall({ purpose, model, usage, startedAt, durationMs, error }: ModelCall): void {
    const attributes = {
      ...this.#turn?.conversation,
      'gen_ai.operation.name': 'chat',
      'gen_ai.provider.name': purpose === 'judge' ? this.#providers.judge : this.#providers.model,
      'gen_ai.request.model': model || undefined,
      'turnkeep.purpose': purpose,
      ...tokens(usage),
    };
    const options = { kind: SpanKind.CLIENT, attributes, startTime: new Date(startedAt) };
    const span = this.#settings.tracer.startSpan(`chat ${model}`.trim(), options, this.#context());
    end(span, error, new Date(startedAt + durationMs));
  }

  #close(error: string | undefined): void {
    for (const id of this.#tools.keys()) this.endTool({ id, status: 'unknown', output: null });
    if (this.#turn) end(this.#turn.span, error);
    this.#turn = undefined;
  }

  #context(): Context {
    return this.#turn ? trace.setSpan(context.active(), this.#turn.span) : context.active();
  }

  #record(span: Span, name: string, content: unknown): void {
    if (this.#settings.recordContent) span.setAttribute(name, JSON.stringify(content));
  }
}

function textPart(content: string): object[] {
  return content ? [{ type: 'text', content }] : [];
}

/** Gives no attributes if the server counted no tokens. */
function tokens(usage: Usage): Attributes {
  if (usage.totalTokens === 0) return {};
  return {
    'gen_ai.usage.input_tokens': usage.promptTokens,
    'gen_ai.usage.cache_read.input_tokens': usage.cachedTokens,
    'gen_ai.usage.output_tokens': usage.outputTokens + usage.thoughtTokens,
    'gen_ai.usage.reasoning.output_tokens': usage.thoughtTokens,
  };
}

/** An error's message may quote the conversation, so only its kind is kept. A cancel is no error. */
function end(span: Span, outcome = 'ok', time = new Date()): void {
  if (outcome !== 'ok' && outcome !== 'cancelled') {
    span.setAttribute('error.type', outcome).setStatus({ code: SpanStatusCode.ERROR });
  }
  span.end(time);
}
