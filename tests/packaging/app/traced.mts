import { trace } from '@opentelemetry/api';
import { openChat } from 'turnkeep';
import { openTelemetry } from 'turnkeep/otel';
import { scriptedModel } from 'turnkeep/testing';

const tracer = trace.getTracer('app');
const startSpan = tracer.startSpan.bind(tracer);
tracer.startSpan = (name, ...rest) => {
  console.log(name);
  return startSpan(name, ...rest);
};

const chat = await openChat({ ...scriptedModel(['Hello']), telemetry: openTelemetry({ tracer }) });
await chat.send('Hi').result;
