// The entry `turnkeep/otel`: spans in OpenTelemetry's conventions for generative AI.

import { type Tracer, trace } from '@opentelemetry/api';
import { check, checkKeys } from './check.js';
import type { Telemetry } from './options.js';
import { instrument } from './otel/instrument.js';
import { Spans } from './otel/spans.js';

/** What the spans hold, and where they go. */
export interface TelemetryOptions {
  /** The global provider's by default. */
  tracer?: Tracer;
  /** Names the assistant in each turn's span. */
  agentName?: string;
  /** Adds each turn's message and answer, and its tools' arguments and results. Off by default. */
  recordContent?: boolean;
}

/**
 * Makes the `telemetry` option of `openChat`, which any number of chats may share. Each turn is an
 * `invoke_agent` span, with a `chat` span for each call to a model and an `execute_tool` span for
 * each tool that runs.
 */
export function openTelemetry(options: TelemetryOptions = {}): Telemetry {
  checkKeys('options', options, ['tracer', 'agentName', 'recordContent'], 'config');
  const { tracer = trace.getTracer('turnkeep'), agentName, recordContent = false } = options;
  check('tracer.startSpan', tracer?.startSpan, 'function', 'config');
  check('agentName', agentName ?? '', 'string', 'config');
  // The text `false`, as an environment variable gives it, must not turn this on.
  check('recordContent', recordContent, 'boolean', 'config');
  return {
    standard: 'OpenTelemetry',
    instrument({ spec, setup }, conversation) {
      const spans = new Spans({ tracer, agentName, recordContent }, JSON.parse(spec));
      return instrument(setup, conversation, spans);
    },
  };
}
