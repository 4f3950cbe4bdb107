import { check, checkKeys } from '../check.js';
import { describe } from '../error.js';
import type { Awaitable } from '../options.js';
import type { Fetch } from '../transport.js';

/**
 * What the model says in one call: text, which may come in pieces, and then calls of tools. A
 * `Response` is given as it is, so one with the status 503 plays an outage.
 */
export type ScriptedReply =
  | string
  | Response
  | {
      text?: string | Iterable<string> | AsyncIterable<string>;
      calls?: readonly { name: string; args?: object }[];
    };

/** What the model was sent. */
export interface ModelRequest {
  /** The system instruction. */
  system: string;
  /** The context, oldest first. A tool's result has its name, and `{ output }` or `{ error }` as JSON. */
  messages: { role: 'user' | 'assistant' | 'tool'; text: string; name?: string }[];
}

/** Spread it into the options of `openChat`. */
export interface ScriptedModel {
  /** A stand-in, which goes nowhere. */
  apiKey: string;
  /** Answers in place of the Gemini API. */
  fetch: Fetch;
  /** Every request so far. Spreading leaves it out. */
  readonly requests: ModelRequest[];
}

interface Part {
  text?: string;
  functionResponse?: { name: string; response: unknown };
}

/**
 * A model for tests and demos. It gives the replies of a list in order, or those of a function, and
 * fails the turn when a list runs out or the function throws.
 */
export function scriptedModel(
  script: readonly ScriptedReply[] | ((request: ModelRequest) => Awaitable<ScriptedReply>),
): ScriptedModel {
  if (typeof script !== 'function') check('script', script, 'Array', 'config');
  const requests: ModelRequest[] = [];
  const fetch: Fetch = async (_, init) => {
    const body = await new Response(init.body).json();
    if (!body.contents) {
      const message = 'a scripted model cannot judge, so set `judge` to a scriptedJudge';
      return Response.json({ error: { message } }, { status: 403 });
    }
    const request = read(body);
    const place = requests.push(request) - 1;
    try {
      if (typeof script === 'function') return respond(await script(request));
      if (place >= script.length) throw new Error(`the script has no reply ${place + 1}`);
      return respond(script[place] as ScriptedReply);
    } catch (error) {
      // Of the ways to fail, this one is not retried and blames no key.
      const finishMessage = `the scripted model failed: ${describe(error)}`;
      return new Response(event({ finishReason: 'OTHER', finishMessage }));
    }
  };
  return Object.defineProperty({ apiKey: 'scripted-model-key', fetch }, 'requests', {
    value: requests,
  }) as ScriptedModel;
}

function read(body: {
  systemInstruction?: { parts: Part[] };
  contents: { role: string; parts: Part[] }[];
}): ModelRequest {
  const messages = body.contents.flatMap(({ role, parts }) =>
    parts.flatMap(({ text, functionResponse: result }): ModelRequest['messages'] => {
      if (result)
        return [{ role: 'tool', name: result.name, text: JSON.stringify(result.response) }];
      return text ? [{ role: role === 'model' ? 'assistant' : 'user', text }] : [];
    }),
  );
  return { system: body.systemInstruction?.parts.map(({ text }) => text).join('') ?? '', messages };
}

function respond(reply: ScriptedReply): Response {
  if (reply instanceof Response) return reply;
  if (typeof reply !== 'string') checkKeys('reply', reply, ['text', 'calls']);
  const { text = [], calls = [] } = typeof reply === 'string' ? { text: reply } : reply;
  const parts = calls.map(({ name, args = {} }) => ({ functionCall: { name, args } }));
  const events = (async function* () {
    for await (const piece of typeof text === 'string' ? [text] : text) {
      yield event({ content: { role: 'model', parts: [{ text: piece }] } });
    }
    yield event({ content: { role: 'model', parts }, finishReason: 'STOP' });
  })();
  const body = new ReadableStream({
    async pull(stream) {
      const { done, value } = await events.next();
      done ? stream.close() : stream.enqueue(value);
    },
    cancel: () => void events.return(),
  });
  return new Response(body, { headers: { 'content-type': 'text/event-stream' } });
}

function event(candidate: object): Uint8Array<ArrayBuffer> {
  return new TextEncoder().encode(`data: ${JSON.stringify({ candidates: [candidate] })}\n\n`);
}
