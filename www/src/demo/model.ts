import { type Part, reply } from './script.js';

const PAUSE_MS = 25;
const BYTES_PER_TOKEN = 4;

/** Stands in for `fetch`, and streams the script's reply as Gemini would. */
export async function scriptedModel(_url: string, { body, signal }: RequestInit) {
  const request = String(body);
  const events: object[] = reply(JSON.parse(request))
    .flatMap(wordByWord)
    .map((part) => ({ candidates: [{ content: { role: 'model', parts: [part] } }] }));
  const tokens = Math.ceil(request.length / BYTES_PER_TOKEN);
  events.push({
    candidates: [{ finishReason: 'STOP' }],
    usageMetadata: { promptTokenCount: tokens, totalTokenCount: tokens },
  });

  const stream = new ReadableStream<string>({
    async pull(controller) {
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
      signal?.throwIfAborted();
      const event = events.shift();
      if (event) controller.enqueue(`data: ${JSON.stringify(event)}\n\n`);
      else controller.close();
    },
  });
  const headers = { 'content-type': 'text/event-stream' };
  return new Response(stream.pipeThrough(new TextEncoderStream()), { headers });
}

function wordByWord(part: Part): Part[] {
  return part.text?.split(/(?<= )/).map((text) => ({ text })) ?? [part];
}
