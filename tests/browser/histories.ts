// Conversations that the page is given ready-made.

import type { Page } from '@playwright/test';
import { pick } from './visitor.js';

/** A history of questions and their answers, all at the time `at`. */
export function history(turns: [question: string, answer: string][], at = 1): string {
  const counts = ['prompt', 'cached', 'output', 'thought', 'total', 'context'];
  const usage = Object.fromEntries(counts.map((name) => [`${name}Tokens`, 0]));
  const entries = turns.flatMap(([question, answer], index) => [
    { turn_start: { turn: index + 1, origin: 'user', at } },
    { user: [{ text: question }] },
    { reply: { parts: [{ piece: { text: answer } }], api: 'generateContent' } },
    { turn_end: { status: 'done', usage, nextStep: index + 1 } },
  ]);
  const lines = [{ format: 'turnkeep', version: 1 }, ...entries];
  return lines.map((line) => `${JSON.stringify(line)}\n`).join('');
}

export function importBytes(page: Page, bytes: string | Uint8Array, name = 'old') {
  const buffer = Buffer.from(bytes);
  return pick(page, 'Import', { name: `${name}.jsonl`, mimeType: 'text/plain', buffer });
}
