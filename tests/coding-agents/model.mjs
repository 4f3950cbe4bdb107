// A scripted model that speaks just enough of four APIs to drive an agent.

import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

/**
 * Starts one on a loopback port. Each request that offers tools takes the next of `script`:
 * `{ text }`, `{ text, stalls: true }` or `{ name, input }`. Without one it says "Done."
 * A reply in `onPrompt` goes to the first request that holds its key.
 */
export async function startModel() {
  const model = { script: [], onPrompt: new Map(), requests: [] };
  let count = 0;
  const server = createServer(async (request, response) => {
    const speak = Object.entries(APIS).find(([route]) => request.url.includes(route))?.[1];
    if (!speak || request.method !== 'POST') return response.writeHead(404).end();
    const body = await json(request).catch(() => ({}));
    // A request without tools is the agent's own business, such as making up a title.
    const isTurn = body.tools?.length > 0;
    if (isTurn) model.requests.push(JSON.stringify(body));
    for (const [prompt, reply] of isTurn ? model.onPrompt : []) {
      if (model.requests.at(-1).includes(prompt) && model.onPrompt.delete(prompt)) model.script.push(reply);
    }
    const reply = (isTurn && model.script.shift()) || { text: 'Done.' };
    const [opening, closing] = speak({ id: `call_${++count}`, ...reply });
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of reply.stalls ? opening : [...opening, ...closing]) {
      const data = typeof event === 'string' ? event : JSON.stringify(event);
      response.write(`${event.type ? `event: ${event.type}\n` : ''}data: ${data}\n\n`);
    }
    if (!reply.stalls) response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  model.url = `http://127.0.0.1:${server.address().port}`;
  model.close = () => server.close().closeAllConnections();
  return model;
}

/** By route: the events that carry a reply, and those that end it. Usage is 100 tokens, 60 cached. */
const APIS = {
  ':streamGenerateContent'({ text, name, input }) {
    const part = text ? { text } : { functionCall: { name, args: input }, thoughtSignature: 'c2ln' };
    const content = (part) => ({ role: 'model', parts: [part] });
    const usageMetadata = { promptTokenCount: 100, cachedContentTokenCount: 60, candidatesTokenCount: 5 };
    return [
      [{ candidates: [{ content: content(part) }] }],
      [{ candidates: [{ content: content({ text: '' }), finishReason: 'STOP' }], usageMetadata }],
    ];
  },

  '/v1/messages'({ id, text, name, input }) {
    const usage = { input_tokens: 40, cache_read_input_tokens: 60, output_tokens: 5 };
    const message = { id: `msg_${id}`, type: 'message', role: 'assistant', model: 'm', content: [], usage };
    const [block, delta] = text
      ? [{ type: 'text', text: '' }, { type: 'text_delta', text }]
      : [{ type: 'tool_use', id, name, input: {} }, { type: 'input_json_delta', partial_json: JSON.stringify(input) }];
    return [
      [
        { type: 'message_start', message },
        { type: 'content_block_start', index: 0, content_block: block },
        { type: 'content_block_delta', index: 0, delta },
      ],
      [
        { type: 'content_block_stop', index: 0 },
        { type: 'message_delta', delta: { stop_reason: text ? 'end_turn' : 'tool_use' }, usage },
        { type: 'message_stop' },
      ],
    ];
  },

  '/v1/responses'({ id, text, name, input }) {
    const usage = { input_tokens: 100, input_tokens_details: { cached_tokens: 60 }, output_tokens: 5, total_tokens: 105 };
    const message = (content) => ({ type: 'message', id: `msg_${id}`, role: 'assistant', content });
    const call =
      typeof input === 'string'
        ? { type: 'custom_tool_call', call_id: id, name, input }
        : { type: 'function_call', call_id: id, name, arguments: JSON.stringify(input) };
    const words = [
      { type: 'response.output_item.added', item: message([]) },
      { type: 'response.output_text.delta', delta: text },
    ];
    return [
      [{ type: 'response.created', response: { id } }, ...(text ? words : [])],
      [
        { type: 'response.output_item.done', item: text ? message([{ type: 'output_text', text }]) : call },
        { type: 'response.completed', response: { id, usage } },
      ],
    ];
  },

  '/v1/chat/completions'({ id, text, name, input }) {
    const usage = { prompt_tokens: 100, prompt_tokens_details: { cached_tokens: 60 }, completion_tokens: 5, total_tokens: 105 };
    const chunk = (choice) => ({ id, object: 'chat.completion.chunk', model: 'm', choices: [{ index: 0, ...choice }] });
    const call = { index: 0, id, type: 'function', function: { name, arguments: JSON.stringify(input) } };
    return [
      [chunk({ delta: { role: 'assistant', ...(text ? { content: text } : { tool_calls: [call] }) } })],
      [{ ...chunk({ delta: {}, finish_reason: text ? 'stop' : 'tool_calls' }), usage }, '[DONE]'],
    ];
  },
};
