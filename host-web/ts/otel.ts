// The entry `turnkeep/otel`: spans in OpenTelemetry's conventions for generative AI.

import {
  type Attributes,
  context,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import { checkKeys } from './check.js';
import { kindOf } from './error.js';
import type { ModelCall, Prompt, ProviderKind, TurnEnd, Usage } from './generated/types.js';
import { stringify } from './json.js';
import type { ChatOptions, Telemetry } from './options.js';
import type { Tool } from './tool.js';

const PROVIDERS: Partial<Record<ProviderKind, string>> = {
  gemini: 'gcp.gemini',
  vertex: 'gcp.vertex_ai',
  'openai-compatible': 'openai',
};

/** What the spans hold, and where they go. */
export interface TelemetryOptions {
  /** The global provider's by default. */
  tracer?: Tracer;
  /** Adds the text of messages, and tools' arguments. Off by default. */
  recordContent?: boolean;
}

/**
 * Makes the `telemetry` option of `openChat`. Each turn is an `invoke_agent` span, with a `chat` span
 * for each call to a model and an `execute_tool` span for each tool that runs.
 */
export function openTelemetry(settings: TelemetryOptions = {}): Telemetry {
  checkKeys('options', settings, ['tracer', 'recordContent'], 'config');
  const { tracer = trace.getTracer('turnkeep'), recordContent = false } = settings;
  const content = (name: string, value: unknown) =>
    recordContent ? { [name]: stringify(value) } : {};
  const message = (role: string, text: string) => [
    { role, parts: [{ type: 'text', content: text }] },
  ];

  return (options: ChatOptions) => {
    const { provider = 'gemini', id, router, hooks = {}, tools = {} } = options;
    const common = {
      'gen_ai.provider.name': PROVIDERS[provider] ?? provider,
      'gen_ai.conversation.id': id,
    };
    let turn: Span | undefined;
    // Every callback runs in the context of the call that began its turn, so the first one will do.
    const inTurn = () => {
      turn ??= tracer.startSpan('invoke_agent', {
        attributes: { ...common, 'gen_ai.operation.name': 'invoke_agent' },
      });
      return trace.setSpan(context.active(), turn);
    };

    function notePrompt({ origin, content: parts }: Prompt): void {
      const text = parts.map((part) => ('text' in part ? part.text : '')).join('');
      const said = origin === 'user' ? content('gen_ai.input.messages', message('user', text)) : {};
      trace.getSpan(inTurn())?.setAttributes({ 'turnkeep.origin': origin, ...said });
    }

    function noteCall({ purpose, model, usage, startedAt, durationMs }: ModelCall): void {
      const own = {
        'gen_ai.operation.name': 'chat',
        'gen_ai.request.model': model,
        'turnkeep.purpose': purpose,
      };
      const attributes = { ...common, ...own, ...tokens(usage) };
      const span = tracer.startSpan(
        `chat ${model}`,
        { kind: SpanKind.CLIENT, startTime: new Date(startedAt), attributes },
        inTurn(),
      );
      span.end(new Date(startedAt + durationMs));
    }

    function endTurn({ status, text, usage, calls, error }: TurnEnd): void {
      inTurn();
      for (const call of calls) noteCall(call);
      const said = content('gen_ai.output.messages', message('assistant', text));
      turn?.setAttributes({ 'turnkeep.status': status, ...tokens(usage), ...said });
      if (turn && status === 'failed') fail(turn, error?.kind);
      turn?.end();
      turn = undefined;
    }

    const traced = (name: string, tool: Tool): Tool => ({
      ...tool,
      run(args, toolContext) {
        const attributes = {
          'gen_ai.operation.name': 'execute_tool',
          'gen_ai.tool.name': name,
          'gen_ai.tool.type': 'function',
          'gen_ai.tool.call.id': toolContext.callId,
          ...content('gen_ai.tool.call.arguments', args),
        };
        return tracer.startActiveSpan(
          `execute_tool ${name}`,
          { attributes },
          inTurn(),
          async (span) => {
            try {
              return await tool.run(args, toolContext);
            } catch (error) {
              fail(span, kindOf(error));
              throw error;
            } finally {
              span.end();
            }
          },
        );
      },
    });

    return {
      ...options,
      tools: Object.fromEntries(
        Object.entries(tools).map(([name, tool]) => [
          name,
          typeof tool?.run === 'function' ? traced(name, tool) : tool,
        ]),
      ),
      router(prompt, callback) {
        notePrompt(prompt);
        return router?.(prompt, callback);
      },
      hooks: {
        ...hooks,
        afterTurn(end, callback) {
          endTurn(end);
          return hooks.afterTurn?.(end, callback);
        },
      },
    };
  };
}

function tokens(usage: Usage): Attributes {
  return {
    'gen_ai.usage.input_tokens': usage.promptTokens,
    'gen_ai.usage.cache_read.input_tokens': usage.cachedTokens,
    'gen_ai.usage.output_tokens': usage.outputTokens + usage.thoughtTokens,
  };
}

/** An error's message may quote the conversation, so only its kind is kept. */
function fail(span: Span, kind = '_OTHER'): void {
  span.setAttribute('error.type', kind).setStatus({ code: SpanStatusCode.ERROR });
}
