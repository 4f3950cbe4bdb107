import type { Awaitable } from '../options.js';
import type { Fetch } from '../transport.js';

/** What the model says in one call: text, which may come in pieces, and then calls of tools. */
export type ScriptedReply =
  | string
  | {
      text?: string | Iterable<string> | AsyncIterable<string>;
      calls?: readonly { name: string; args?: object }[];
    };

/** What the model was sent. */
export interface ModelRequest {
  /** The system instruction. */
  system: string;
  /** The context, oldest first. A tool's result has its name, and its output as JSON text. */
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
  const requests: ModelRequest[] = [];
  const fetch: Fetch = async (_, init) => {
    const request = read(await new Response(init.body).json());
    const place = requests.push(request) - 1;
    try {
      if (!request.messages.length)
        throw new Error('it cannot judge; set `judge` to a scriptedJudge');
      const reply = typeof script === 'function' ? await script(request) : script[place];
      if (reply === undefined) throw new Error('it has no reply left');
      return new Response(stream(events(reply)), {
        headers: { 'content-type': 'text/event-stream' },
      });
    } catch (error) {
      const message = `the scripted model failed: ${Object(error).message}`;
      return Response.json({ error: { code: 403, message } }, { status: 403 });
    }
  };
  return Object.defineProperty({ apiKey: 'scripted-model-key', fetch }, 'requests', {
    value: requests,
  }) as ScriptedModel;
}

function read(body: {
  systemInstruction?: { parts: Part[] };
  contents?: { role: string; parts: Part[] }[];
}): ModelRequest {
  const messages = (body.contents ?? []).flatMap(({ role, parts }) =>
    parts.flatMap(({ text, functionResponse: result }): ModelRequest['messages'] => {
      if (result)
        return [{ role: 'tool', name: result.name, text: JSON.stringify(result.response) }];
      return text ? [{ role: role === 'model' ? 'assistant' : 'user', text }] : [];
    }),
  );
  return { system: body.systemInstruction?.parts.map(({ text }) => text).join('') ?? '', messages };
}

async function* events(reply: ScriptedReply): AsyncGenerator<object> {
  const { text = [], calls = [] } = typeof reply === 'string' ? { text: reply } : reply;
  for await (const piece of typeof text === 'string' ? [text] : text) {
    yield { content: { role: 'model', parts: [{ text: piece }] } };
  }
  const parts = calls.map(({ name, args = {} }) => ({ functionCall: { name, args } }));
  yield { content: { role: 'model', parts }, finishReason: 'STOP' };
}

function stream(candidates: AsyncGenerator<object>): ReadableStream<Uint8Array> {
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await candidates.next();
      if (done) return controller.close();
      controller.enqueue(
        new TextEncoder().encode(`data: ${JSON.stringify({ candidates: [value] })}\n\n`),
      );
    },
  });
}
