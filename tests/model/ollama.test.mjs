// The real program with a real model, on both of the protocols that Ollama serves.

import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { after, describe, test } from 'node:test';

const folder = fs.mkdtempSync(join(tmpdir(), 'turnkeep-'));
after(() => fs.rmSync(folder, { recursive: true }));

const settings = { extraBody: { temperature: 0 }, maxOutputTokens: 200 };
const book = {
  description: 'Book a table',
  parameters: {
    type: 'object',
    properties: { people: { type: 'integer' }, time: { type: 'string' } },
    required: ['people', 'time'],
  },
  command: ['sh', '-c', 'cat >>booked; echo Booked. The code is K47.'],
};
fs.writeFileSync(join(folder, 'plain.json'), JSON.stringify(settings));
fs.writeFileSync(join(folder, 'tools.json'), JSON.stringify({ ...settings, tools: { book } }));

/** Runs the program. If there is a `signal`, it is sent once the answer has begun to stream. */
async function turnkeep(args, { input = '', signal } = {}) {
  const env = { PATH: process.env.PATH, TURNKEEP_HOME: folder };
  const child = spawn(process.env.TURNKEEP_PROGRAM, [...args, '--json'], { cwd: folder, env });
  const [exit, stderr, steps] = [once(child, 'exit'), text(child.stderr), []];
  child.stdin.end(input);
  for await (const line of createInterface(child.stdout)) {
    steps.push(JSON.parse(line));
    if (signal && steps.length === 30) child.kill(signal);
  }
  const [code] = await exit;
  const pieces = steps.filter((step) => step.type === 'text').map((step) => step.text);
  return { code, stderr: await stderr, steps, pieces, end: steps.at(-1) };
}

const STORY = 'My name is Ada. Tell me a long story about a lighthouse.';
const protocols = {
  'chat completions': ['--provider', 'ollama'],
  messages: ['--provider', 'anthropic', '--base-url', 'http://127.0.0.1:11434'],
};

for (const [protocol, provider] of Object.entries(protocols)) {
  describe(protocol, () => {
    const start = (name, file = 'plain.json') => [...provider, '--model', 'smollm2', ...again(name, file)];
    const again = (name, file = 'plain.json') => ['--session', `${protocol} ${name}`, '--config', file];

    async function assertRemembers(name) {
      const { code, end, stderr } = await turnkeep(['run', ...again(name), 'What is my name? Answer in one word.']);
      assert.equal(code, 0, stderr);
      assert.match(end.text, /Ada/);
    }

    test('an answer streams, and its tokens are counted', async () => {
      const { code, pieces, end, stderr } = await turnkeep(['run', ...start('stream'), 'What is the capital of France?']);
      assert.equal(code, 0, stderr);
      assert.match(end.text, /Paris/);
      assert.ok(pieces.length > 1);
      assert.equal(pieces.join(''), end.text);
      assert.ok(end.usage.promptTokens > 10 && end.usage.outputTokens > 1);
    });

    test('a tool is called once, and its result is read', async () => {
      fs.rmSync(join(folder, 'booked'), { force: true });
      const { code, end, stderr } = await turnkeep(['run', ...start('tool', 'tools.json'), 'Book a table for 2 people at 19:00.']);
      assert.equal(code, 0, stderr);
      assert.deepEqual(JSON.parse(fs.readFileSync(join(folder, 'booked'))), { people: 2, time: '19:00' });
      assert.ok(end.text);
      // Whether so small a model names the code unasked differs from one processor to the next.
      const asked = await turnkeep(['run', ...again('tool'), 'What is the code of my booking?']);
      assert.match(asked.end.text, /K47/);
    });

    test('a cancel keeps the text so far', async () => {
      const { code, pieces, end } = await turnkeep(['run', ...start('cancel'), STORY], { signal: 'SIGINT' });
      assert.deepEqual([code, end.status, end.text], [130, 'cancelled', pieces.join('')]);
      await assertRemembers('cancel');
    });

    test('the conversation goes on after kill -9', async () => {
      const { code, pieces } = await turnkeep(['run', ...start('kill'), STORY], { signal: 'SIGKILL' });
      assert.equal(code, null);
      await assertRemembers('kill');
      const { steps: entries } = await turnkeep(['sessions', 'show', `${protocol} kill`]);
      assert.equal(entries[1].error.kind, 'interrupted');
      assert.ok(entries[1].text.startsWith(pieces[0]));
    });

    test('the model summarises older turns, and goes on from that', async () => {
      const input = 'My name is Ada. Say only OK.\nI live in Oslo. Say only OK.\nI like tea. Say only OK.\n/compact\n';
      const { stderr } = await turnkeep(['chat', ...start('compact')], { input });
      assert.match(stderr, /Older turns were summarised/);
      await assertRemembers('compact');
    });
  });
}
