// The code of docs/servers.md, as a reader would save and run it.

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { mergeTests } from '@playwright/test';
import { build } from 'vite';
import { root } from '../support/mock.js';
import { test as base, call, expect, NO, site } from './fixtures.js';
import { test as withInstances } from './instances.js';
import { saveBlocks, typeErrors } from './manual.js';

const test = mergeTests(base, withInstances);
test.slow();

const PAGE = 'docs/servers.md';

test('the code type-checks', async () => {
  const paths = { '@/lib/chat': ['./chat.ts'] };
  expect(await typeErrors(await saveBlocks(PAGE), { paths })).toBe('');
});

test('the first server keeps a question through a restart', async ({ page, mock, start }) => {
  const folder = await saveBlocks(PAGE);
  const env = { GEMINI_API_KEY: 'key', GOOGLE_GEMINI_BASE_URL: mock.url };
  const command = [process.execPath, '--import', 'tsx', 'server.ts'];
  const server = await start(command, env, folder);
  const PORT = (await server.url).port;
  const vite = [join(root, 'node_modules/.bin/vite'), '--host', '127.0.0.1', '--port', '0'];
  const pages = await start(vite, { PORT, NO_COLOR: '1' }, folder);

  await mock.reply(call('refund', { item: 'kettle' }), { text: 'It is refunded.' });
  await mock.decide(NO);
  await page.goto((await pages.url).href);
  await page.getByLabel('Message').fill('My kettle leaks');
  await page.keyboard.press('Enter');
  await expect(page.getByText('Refund the kettle?')).toBeVisible();

  await server.end('SIGTERM');
  await start(command, { ...env, PORT }, folder);
  await page.reload();
  await page.getByRole('button', { name: 'Yes' }).click();
  await expect(page.getByText('It is refunded.')).toBeVisible();
  expect((await mock.lastRequest()).body).toContain('Refunded the kettle to guest');
});

test('`useLocalChat` talks to a chat in the page, which outlives a reload', async ({
  page,
  mock,
}) => {
  const folder = await saveBlocks(PAGE);
  await writeFile(
    join(folder, 'page.tsx'),
    `import { createRoot } from 'react-dom/client';
    import { indexedDbStore, openChat } from 'turnkeep';
    import { useLocalChat } from './local.js';

    const tools = { ring: { description: 'Ring', rule: 'ask', run: () => 'Rang' } };
    const model = { apiKey: 'key', baseUrl: '${mock.url}', onPermission: 'later' };
    const chat = await openChat({ ...model, id: 'local', store: indexedDbStore(), tools });
    function Page() {
      const { messages, sendMessage, addToolApprovalResponse } = useLocalChat(chat);
      const parts = messages.flatMap(({ parts }) => parts);
      const approve = () => addToolApprovalResponse({ ...parts.at(-1).approval, approved: true });
      return <>
        <button onClick={() => sendMessage({ text: 'Ring' })}>Send</button>
        <button onClick={approve}>Approve</button>
        <output>{parts.map((part) => part.text ?? part.state).filter(Boolean).join()}</output>
      </>;
    }
    createRoot(document.getElementById('root')).render(<Page />);`,
  );
  await build({ root: folder, configFile: false, logLevel: 'error' });
  await mock.reply(call('ring'), { text: 'It rang.' });
  await site(join(folder, 'dist'))({}, async (url) => {
    await page.goto(url);
    await page.getByText('Send').click();
    await expect(page.getByRole('status')).toHaveText('Ring,approval-requested');
    await page.reload();
    await page.getByText('Approve').click();
    await expect(page.getByRole('status')).toHaveText('Ring,output-available,It rang.');
  });
});
