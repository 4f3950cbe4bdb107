// Gemini if there is a key, a local model if one is named, and otherwise a script.

import { setTimeout } from 'node:timers/promises';
import type { ChatOptions } from 'turnkeep';
import {
  type ModelRequest,
  type ScriptedReply,
  scriptedJudge,
  scriptedModel,
} from 'turnkeep/testing';
import { Item } from './shop.js';

const { GEMINI_API_KEY, GOOGLE_GEMINI_BASE_URL, OLLAMA_MODEL } = process.env;

export const model = choose();

function choose(): Pick<
  ChatOptions,
  'provider' | 'model' | 'apiKey' | 'baseUrl' | 'fetch' | 'judge'
> {
  // A small model is a poor judge of consent. With no judge, only the button counts.
  if (OLLAMA_MODEL) return { provider: 'ollama', model: OLLAMA_MODEL };
  if (GEMINI_API_KEY) return { apiKey: GEMINI_API_KEY, baseUrl: GOOGLE_GEMINI_BASE_URL };
  console.log('The model is a script. Set GEMINI_API_KEY or OLLAMA_MODEL for a real one.');
  const judge = scriptedJudge(({ said }) => /^(yes|ok|sure|go ahead)(,? please)?\W*$/i.test(said));
  return { ...scriptedModel(reply), judge };
}

function reply({ messages }: ModelRequest): ScriptedReply {
  const news = messages.slice(messages.findLastIndex(({ role }) => role === 'assistant') + 1);
  const all = news.map(({ text }) => text).join('\n');
  const last = news.at(-1);
  const said = last?.role === 'user' && !last.text.includes('has its outcome') ? last.text : '';
  const item = Item.options.find((name) => said.toLowerCase().includes(name));
  const say = (text: string, name?: string, args?: object) => ({
    text: wordByWord(text),
    calls: name ? [{ name, args }] : [],
  });

  const [paid] = /Paid \$[\d.]+/.exec(all) ?? [];
  if (paid) return say(`${paid} to your card. It should show within three days.`);
  if (/staff|manager|complain|credit|late/i.test(said)) {
    return say('I am sorry about that.', 'escalate', { cents: 1000, reason: said });
  }
  if (item) return say('I can refund that. Press the button, or type “yes”.', 'refund', { item });
  if (all.includes('Not run yet'))
    return say('I have asked our staff. Their answer will show here.');
  if (all.includes('refunded before')) return say('That was refunded before.');
  if (!said || news.length > 1) return say('Nothing was paid. Is there anything else?');
  return say('I can refund your kettle, teapot or mug, or take a complaint to our staff.');
}

async function* wordByWord(text: string) {
  for (const word of text.split(/(?<= )/)) yield await setTimeout(40, word);
}
