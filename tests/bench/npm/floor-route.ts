// The least that passes a reply on: each event's text as a chunk, and nothing stored or checked.

import type { Route } from './job.ts';

export const route: Route = (job) => async (request) => {
  const { messages }: { messages: { role: string; parts: { text: string }[] }[] } =
    await request.json();
  const contents = messages.map(({ role, parts }) => ({
    role: role === 'user' ? role : 'model',
    parts: parts.map(({ text }) => ({ text })),
  }));
  const url = `${job.url}/v1beta/models/${job.model}:streamGenerateContent?alt=sse`;
  const response = await fetch(url, { method: 'POST', body: JSON.stringify({ contents }) });
  const [reader, decoder, encoder] = [
    response.body?.getReader(),
    new TextDecoder(),
    new TextEncoder(),
  ];
  let rest = '';

  async function pull(controller: ReadableStreamDefaultController) {
    const { value } = (await reader?.read()) ?? {};
    const events = (rest + decoder.decode(value, { stream: true })).split('\r\n\r\n');
    rest = events.pop() ?? '';
    let lines = value ? '' : 'data: {"type":"finish"}\n\n';
    for (const event of events) {
      const delta = JSON.parse(event.slice('data: '.length)).candidates[0].content.parts[0].text;
      lines += `data: ${JSON.stringify({ type: 'text-delta', id: '0', delta })}\n\n`;
    }
    controller.enqueue(encoder.encode(lines));
    if (!value) controller.close();
  }
  return new Response(new ReadableStream({ pull }));
};
