// Each test holds one conversation twice: through turnkeep, and through Google's SDK, whose history
// is the replies that the SDK itself was given. The last requests must be equal.

import { type Content, GoogleGenAI, type Interactions, type ThinkingLevel } from '@google/genai';
import { type ChatOptions, openChat, type ToolContext } from 'turnkeep';
import type { Mock } from '../support/mock.js';
import { collect, expect, test } from './fixtures.js';

const apiKey = 'test-key';
const model = 'gemini-helium';
const system = 'Be brief.';
const description = 'The weather in a city';
const parameters = { type: 'object', properties: { city: { type: 'string' } } };
const schema = { type: 'object', properties: { advice: { type: 'string' } } };
const photo = { mimeType: 'image/png', data: 'cGhvdG8=' };
const forecast = { celsius: 3 };

const replies = [
  {
    parts: [
      { text: 'Look it up', thought: true, thoughtSignature: 'dGhvdWdodA==' },
      {
        functionCall: { id: 'c1', name: 'weather', args: { city: 'Oslo' } },
        thoughtSignature: 'Y2FsbA==',
      },
      { functionCall: { id: 'c2', name: 'weather', args: { city: 'Atlantis' } } },
      { functionCall: { id: 'c3', name: 'weather', args: { city: 'Bergen' } } },
    ],
  },
  { parts: [{ text: '{"advice":"A coat"}' }] },
  { text: '{"advice":"Boots"}' },
];

/** Gives an output, an error or a picture. */
function run({ city }: Record<string, unknown>, { attach }: ToolContext) {
  if (city === 'Atlantis') throw new Error('No such city');
  if (city === 'Oslo') return forecast;
  attach(photo);
  return 'See the map';
}

async function lastRequest(mock: Mock) {
  const { path, headers, json } = await mock.lastRequest();
  return { path, key: headers['x-goog-api-key'], json };
}

/** Gives our last request, and scripts the same replies again. */
async function ours(mock: Mock, api: ChatOptions['api']) {
  await mock.reply(...replies, ...replies);
  const chat = await openChat({
    apiKey,
    baseUrl: mock.url,
    api,
    model,
    system,
    thinking: 'low',
    maxOutputTokens: 999,
    responseSchema: schema,
    builtinTools: ['search'],
    tools: { weather: { description, parameters, run } },
  });
  await collect(chat.send(['What to wear here?', photo]));
  await collect(chat.send('And on my feet?'));
  await chat.close();
  return lastRequest(mock);
}

function sdk(mock: Mock): GoogleGenAI {
  const httpOptions = { baseUrl: mock.url, apiVersion: 'v1beta' };
  return new GoogleGenAI({ apiKey, vertexai: false, httpOptions });
}

test("a generateContent request is the one that Google's SDK sends", async ({ mock }) => {
  const expected = await ours(mock, 'generate-content');

  const { models } = sdk(mock);
  const declaration = { name: 'weather', description, parametersJsonSchema: parameters };
  const config = {
    systemInstruction: { parts: [{ text: system }] },
    tools: [{ functionDeclarations: [declaration] }, { googleSearch: {} }],
    toolConfig: { includeServerSideToolInvocations: true },
    maxOutputTokens: 999,
    // The SDK's constant is in capitals, and the API takes either.
    thinkingConfig: { thinkingLevel: 'low' as ThinkingLevel, includeThoughts: true },
    responseMimeType: 'application/json',
    responseJsonSchema: schema,
  };
  const contents: Content[] = [];
  for (const parts of [
    [{ text: 'What to wear here?' }, { inlineData: photo }],
    [
      { id: 'c1', response: { output: forecast } },
      { id: 'c2', response: { error: 'No such city' } },
      { id: 'c3', response: { output: 'See the map' }, parts: [{ inlineData: photo }] },
    ].map((result) => ({ functionResponse: { name: 'weather', ...result } })),
  ]) {
    contents.push({ role: 'user', parts });
    const { candidates = [] } = await models.generateContent({ model, config, contents });
    contents.push(...candidates.flatMap(({ content }) => content ?? []));
  }
  contents.push({ role: 'user', parts: [{ text: 'And on my feet?' }] });
  await collect(await models.generateContentStream({ model, config, contents }));

  expect(contents).toHaveLength(5);
  expect(await lastRequest(mock)).toEqual(expected);
});

test("an Interactions request is the one that Google's SDK sends", async ({ mock }) => {
  const expected = await ours(mock, 'interactions');

  const { interactions } = sdk(mock);
  const settings = {
    model,
    store: false,
    system_instruction: system,
    tools: [
      { type: 'function', name: 'weather', description, parameters },
      { type: 'google_search' },
    ] satisfies Interactions.Tool[],
    generation_config: {
      max_output_tokens: 999,
      thinking_level: 'low',
      thinking_summaries: 'auto',
    },
    response_format: { type: 'text', mime_type: 'application/json', schema } as const,
  };
  const image = { type: 'image', mime_type: photo.mimeType, data: photo.data } as const;
  const input: Interactions.Step[] = [];
  const result = { type: 'function_result', name: 'weather' } as const;
  for (const added of [
    [{ type: 'user_input', content: [{ type: 'text', text: 'What to wear here?' }, image] }],
    [
      { ...result, call_id: 'c1', result: forecast },
      { ...result, call_id: 'c2', result: 'No such city', is_error: true },
      { ...result, call_id: 'c3', result: [{ type: 'text', text: 'See the map' }, image] },
    ],
  ] satisfies Interactions.Step[][]) {
    input.push(...added);
    const { steps = [] } = await interactions.create({ ...settings, input });
    input.push(...steps);
  }
  input.push({ type: 'user_input', content: [{ type: 'text', text: 'And on my feet?' }] });
  const events = await collect(await interactions.create({ ...settings, input, stream: true }));

  expect(input).toHaveLength(11);
  expect(events.at(-1)).toMatchObject({ interaction: { status: 'completed' } });
  expect(await lastRequest(mock)).toEqual(expected);
});
