// Each test holds one conversation twice: through turnkeep, and through the provider's SDK, whose
// history is the replies that the SDK itself put together. The last requests must be equal.

import Anthropic from '@anthropic-ai/sdk';
import { expect, test } from '@playwright/test';
import OpenAI from 'openai';
import { type ChatOptions, openChat } from 'turnkeep';

const [apiKey, system, description] = ['test-key', 'Be brief.', 'The weather in a city'];
const parameters = { type: 'object' as const, properties: { city: { type: 'string' } } };
const properties = { advice: { type: 'string' } };
const schema = { type: 'object', properties, required: ['advice'], additionalProperties: false };
const photo = { mimeType: 'image/png', data: 'cGhvdG8=' } as const;
const advice = '{"advice":"A coat"}';

/** A `fetch` that answers with these streams in turn, and keeps the last request. */
function serving(streams: Record<string, unknown>[][]) {
  const server = {
    last: {},
    async fetch(url: string | URL | Request, init?: RequestInit) {
      server.last = { url: String(url), body: JSON.parse(String(init?.body)) };
      const event = (it: Record<string, unknown>) =>
        `${it.type ? `event: ${it.type}\n` : ''}data: ${JSON.stringify(it)}\n\n`;
      const body = streams.shift()?.map(event).join('');
      return new Response(body, { headers: { 'content-type': 'text/event-stream' } });
    },
  };
  return server;
}

async function ours(streams: Record<string, unknown>[][], options: ChatOptions) {
  const server = serving([...streams]);
  function run({ city }: Record<string, unknown>) {
    if (city === 'Atlantis') throw new Error('No such city');
    return { celsius: 3 };
  }
  const chat = await openChat({
    ...options,
    apiKey,
    fetch: server.fetch,
    system,
    thinking: 'low',
    maxOutputTokens: 999,
    responseSchema: schema,
    tools: { weather: { description, parameters, run } },
  });
  await chat.send(['What to wear here?', photo]).result;
  expect(await chat.send('And on my feet?').result).toMatchObject({ output: { advice: 'A coat' } });
  await chat.close();
  return server.last;
}

test('a chat completions request is the one that `openai` sends', async () => {
  const [model, baseUrl] = ['gpt-5-mini', 'https://api.openai.com/v1'];
  const chunk = (delta: object, finish_reason: string | null = null) => ({
    id: 'chat-1',
    model,
    choices: [{ index: 0, delta, finish_reason }],
  });
  const call = (index: number, city: string) => [
    chunk({
      tool_calls: [
        {
          index,
          id: `call_${city}`,
          type: 'function',
          function: { name: 'weather', arguments: '' },
        },
      ],
    }),
    chunk({ tool_calls: [{ index, function: { arguments: JSON.stringify({ city }) } }] }),
  ];
  const answer = [chunk({ role: 'assistant', content: advice }), chunk({}, 'stop')];
  const calls = [
    chunk({ role: 'assistant' }),
    ...call(0, 'Oslo'),
    ...call(1, 'Atlantis'),
    chunk({}, 'tool_calls'),
  ];
  const streams = [calls, answer, answer];
  const expected = await ours(streams, { provider: 'openai-compatible', baseUrl, model });

  const server = serving(streams);
  const { completions } = new OpenAI({ apiKey, baseURL: baseUrl, fetch: server.fetch }).chat;
  const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: 'system', content: system }];
  const image_url = { url: `data:image/png;base64,${photo.data}` };
  for (const added of [
    [
      {
        role: 'user',
        content: [
          { type: 'text', text: 'What to wear here?' },
          { type: 'image_url', image_url },
        ],
      },
    ],
    [
      { role: 'tool', tool_call_id: 'call_Oslo', content: '{"celsius":3}' },
      { role: 'tool', tool_call_id: 'call_Atlantis', content: 'Error: No such city' },
    ],
    [{ role: 'user', content: 'And on my feet?' }],
  ] satisfies OpenAI.ChatCompletionMessageParam[][]) {
    messages.push(...added);
    const stream = completions.stream({
      model,
      messages,
      stream_options: { include_usage: true },
      max_completion_tokens: 999,
      reasoning_effort: 'low',
      response_format: {
        type: 'json_schema',
        json_schema: { name: 'answer', strict: true, schema },
      },
      tools: [{ type: 'function', function: { name: 'weather', description, parameters } }],
    });
    // The SDK adds `parsed` and `refusal` fields for its caller, which are not sent back.
    const whole = JSON.stringify(await stream.finalMessage());
    messages.push(
      JSON.parse(whole, (key, value) => (/^(parsed|refusal)/.test(key) ? undefined : value)),
    );
  }

  expect(messages).toHaveLength(8);
  expect(server.last).toEqual(expected);
});

test('a Messages request is the one that `@anthropic-ai/sdk` sends', async () => {
  const model = 'claude-opus-4-7';
  const reply = (stop_reason: string, ...blocks: [object, ...object[]][]) => [
    {
      type: 'message_start',
      message: { id: 'm', role: 'assistant', model, content: [], usage: { input_tokens: 9 } },
    },
    ...blocks.flatMap(([content_block, ...deltas], index) => [
      { type: 'content_block_start', index, content_block },
      ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]),
    { type: 'message_delta', delta: { stop_reason }, usage: { output_tokens: 9 } },
    { type: 'message_stop' },
  ];
  const call = (city: string): [object, object] => [
    { type: 'tool_use', id: `toolu_${city}`, name: 'weather', input: {} },
    { type: 'input_json_delta', partial_json: JSON.stringify({ city }) },
  ];
  const calls = reply(
    'tool_use',
    [
      { type: 'thinking', thinking: '', signature: '' },
      { type: 'thinking_delta', thinking: 'Look it up' },
      { type: 'signature_delta', signature: 'c2ln' },
    ],
    [{ type: 'redacted_thinking', data: 'aGlkZGVu' }],
    call('Oslo'),
    call('Atlantis'),
  );
  const answer = reply('end_turn', [
    { type: 'text', text: '' },
    { type: 'text_delta', text: advice },
  ]);
  const streams = [calls, answer, answer];
  const expected = await ours(streams, { provider: 'anthropic', model });

  const server = serving(streams);
  const client = new Anthropic({
    apiKey,
    baseURL: 'https://api.anthropic.com',
    fetch: server.fetch,
  });
  const messages: Anthropic.MessageParam[] = [];
  const text = (text: string) => ({ type: 'text', text }) as const;
  for (const content of [
    [
      text('What to wear here?'),
      { type: 'image', source: { type: 'base64', media_type: photo.mimeType, data: photo.data } },
    ],
    [
      { type: 'tool_result', tool_use_id: 'toolu_Oslo', content: [text('{"celsius":3}')] },
      {
        type: 'tool_result',
        tool_use_id: 'toolu_Atlantis',
        content: [text('No such city')],
        is_error: true,
      },
    ],
    [text('And on my feet?')],
  ] satisfies Anthropic.ContentBlockParam[][]) {
    messages.push({ role: 'user', content });
    const stream = client.messages.stream({
      model,
      messages,
      system,
      max_tokens: 999,
      cache_control: { type: 'ephemeral' },
      thinking: { type: 'adaptive', display: 'summarized' },
      output_config: { effort: 'low', format: { type: 'json_schema', schema } },
      tools: [{ name: 'weather', description, input_schema: parameters }],
    });
    messages.push({ role: 'assistant', content: (await stream.finalMessage()).content });
  }

  expect(messages).toHaveLength(6);
  expect(server.last).toEqual(expected);
});
