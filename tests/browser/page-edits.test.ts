import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { call, expect } from './fixtures.js';
import { test } from './serve.js';
import { button, expectAnswer, say } from './visitor.js';

test('a long change is read from its top, before and after it is made', async ({
  page,
  mock,
  serve,
}) => {
  const lines = Array.from({ length: 80 }, (_, n) => `item ${n}\n`).join('');
  const write = (text: string) => call('write_note', { name: 'bag.md', text });
  await mock.reply(write(lines), write(lines.replace('item 40', 'hat')), { text: 'Packed' });
  await page.goto(await serve.start());
  await say(page, 'Pack');
  const approval = page.getByRole('region', { name: 'Approval' });
  await expect(approval.getByText('+item 0')).toBeInViewport();
  await button(page, 'Allow').click();
  await expect(approval.getByText('+hat')).toBeVisible();
  await button(page, 'Allow').click();
  await expectAnswer(page, 'Packed');

  const [first, second] = [page.getByRole('figure').first(), page.getByRole('figure').last()];
  await second.locator('summary').click();
  await expect(second.locator('del, ins')).toHaveText(['-item 40', '+hat']);
  await first.locator('summary').click();
  await expect(first.locator('ins')).toHaveCount(80);
  await expect(first.locator('ins').first()).toBeInViewport();
  await expect(first.locator('dt')).toHaveText(['Result']);
});

test("an agent's finished edit unfolds to its diff", async ({ page, serve }) => {
  const edits = [
    { content: [{ type: 'diff', path: 'a.txt', oldText: 'soup\nfish\n', newText: 'soup\ntea\n' }] },
    { rawInput: { file_path: 'b.txt', old_string: 'fish', new_string: 'tea', replace_all: true } },
    { rawInput: { filePath: 'c.txt', content: 'tea\n' } },
  ];
  const script = `
    const send = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
    const tell = (update) => send({ method: 'session/update', params: { sessionId: 's', update } });
    require('readline').createInterface(process.stdin).on('line', (line) => {
      const { id, method } = JSON.parse(line);
      if (method === 'initialize') send({ id, result: { protocolVersion: 1 } });
      if (method === 'session/new') send({ id, result: { sessionId: 's' } });
      if (method !== 'session/prompt') return;
      ${JSON.stringify(edits)}.forEach((edit, n) => tell({
        sessionUpdate: 'tool_call', toolCallId: 'c' + n, title: 'Edit', kind: 'edit', status: 'completed', ...edit,
      }));
      tell({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text: 'Edited' } });
      send({ id, result: { stopReason: 'end_turn' } });
    });`;
  await writeFile(join(serve.project, 'editor.cjs'), script);
  await page.goto(await serve.start('--agent', 'node editor.cjs', '--approve', 'all'));
  await say(page, 'Edit');
  await expectAnswer(page, 'Edited');
  await page.reload();
  const cards = page.getByRole('figure');
  await expect(cards).toHaveCount(3);
  for (const card of await cards.all()) await card.locator('summary').click();
  await expect(cards.locator('.diff > div')).toHaveText(['a.txt', 'b.txt', 'c.txt']);
  await expect(cards.locator('del, ins')).toHaveText(['-fish', '+tea', '-fish', '+tea', '+tea']);
  await expect(cards.locator('dl').filter({ hasText: /fish|tea/ })).toHaveCount(0);
  await expect(cards.nth(1).locator('dt').first()).toHaveText('replace_all');
});
