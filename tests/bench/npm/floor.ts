// The least that streams a conversation: no checks, no retries, and no loop to run the tool.

import { messages, type Open, tool } from './job.ts';

const user = (text: string) => ({ role: 'user', parts: [{ text }] });
const model = (text: string) => ({ role: 'model', parts: [{ text }] });

export const open: Open = async (job, history) => {
  const url = `${job.url}/v1beta/models/${job.model}:streamGenerateContent?alt=sse`;
  const headers = { 'content-type': 'application/json', 'x-goog-api-key': 'key' };
  const contents = messages(history, user, model);
  return async (prompt) => {
    contents.push(user(prompt));
    const body = JSON.stringify({ contents, tools: [{ functionDeclarations: [tool] }] });
    const response = await fetch(url, { method: 'POST', headers, body });
    const decoder = new TextDecoder();
    let [text, rest] = ['', ''];
    for await (const chunk of response.body ?? []) {
      const events = (rest + decoder.decode(chunk, { stream: true })).split('\r\n\r\n');
      rest = events.pop() ?? '';
      for (const event of events) {
        text += JSON.parse(event.slice('data: '.length)).candidates[0].content.parts[0].text;
      }
    }
    contents.push(model(text));
    return text;
  };
};
