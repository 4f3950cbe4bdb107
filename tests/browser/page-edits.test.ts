// The diffs that the page draws of a change to a file.

import { serveAgent } from './agent.js';
import { call, expect } from './fixtures.js';
import { test } from './serve.js';
import { approval, button, cards, expectAnswer, say } from './visitor.js';

test('a long diff shows its first line, in the approval and in the finished card', async ({
  page,
  mock,
  serve,
}) => {
  const lines = Array.from({ length: 80 }, (_, n) => `item ${n}\n`).join('');
  const write = (text: string) => call('write_note', { name: 'bag.md', text });
  await mock.reply(write(lines), write(lines.replace('item 40', 'hat')), { text: 'Packed' });
  await page.goto(await serve.start());
  await say(page, 'Pack');
  await expect(approval(page).getByText('+item 0')).toBeInViewport();
  await button(page, 'Allow').click();
  await expect(approval(page).getByText('+hat')).toBeVisible();
  await button(page, 'Allow').click();
  await expectAnswer(page, 'Packed');

  const [first, second] = [cards(page).first(), cards(page).last()];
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
  const onPrompt = `
    const done = { sessionUpdate: 'tool_call', title: 'Edit', kind: 'edit', status: 'completed' };
    ${JSON.stringify(edits)}.forEach((edit, n) => update({ ...done, toolCallId: 'c' + n, ...edit }));
    finish('Edited');`;
  await page.goto(await serveAgent(serve, 'editor', { onPrompt }, '--approve', 'all'));
  await say(page, 'Edit');
  await expectAnswer(page, 'Edited');
  await page.reload();
  await expect(cards(page)).toHaveCount(3);
  for (const card of await cards(page).all()) await card.locator('summary').click();
  await expect(cards(page).locator('.diff > div')).toHaveText(['a.txt', 'b.txt', 'c.txt']);
  await expect(cards(page).locator('del, ins')).toHaveText([
    '-fish',
    '+tea',
    '-fish',
    '+tea',
    '+tea',
  ]);
  await expect(
    cards(page)
      .locator('dl')
      .filter({ hasText: /fish|tea/ }),
  ).toHaveCount(0);
  await expect(cards(page).nth(1).locator('dt').first()).toHaveText('replace_all');
});
