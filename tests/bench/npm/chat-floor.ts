// As floor.ts, but for chat completions.

import { type Open, tool } from './job.ts';

export const open: Open = async ({ url, model }) => {
  const headers = { 'content-type': 'application/json', authorization: 'Bearer key' };
  const request = { model, stream: true, tools: [{ type: 'function', function: tool }] };
  const messages: object[] = [];
  return async (prompt) => {
    messages.push({ role: 'user', content: prompt });
    const body = JSON.stringify({ ...request, messages });
    const response = await fetch(`${url}/chat/completions`, { method: 'POST', headers, body });
    const decoder = new TextDecoder();
    let [text, rest] = ['', ''];
    for await (const chunk of response.body ?? []) {
      const events = (rest + decoder.decode(chunk, { stream: true })).split('\r\n\r\n');
      rest = events.pop() ?? '';
      for (const event of events)
        text += JSON.parse(event.slice('data: '.length)).choices[0].delta.content;
    }
    messages.push({ role: 'assistant', content: text });
    return text;
  };
};
