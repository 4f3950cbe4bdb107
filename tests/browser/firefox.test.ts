// The page's main paths in Firefox.

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { test } from './firefox.js';
import { call, expect, hangAfter } from './fixtures.js';
import { FORMULAS, PROSE } from './samples.js';
import { KEY } from './serve.js';

// The tests run in order, so that Firefox starts only once.
test.describe.configure({ mode: 'default', timeout: 90_000 });

test('it takes a key, streams, stops, asks, regenerates, reloads and searches', async ({
  tab,
  pageUrl,
  mock,
}) => {
  const write = call('write_note', { name: 'bag.md', text: 'hat' });
  await mock.reply(hangAfter('Once'), write, { text: 'Packed' }, { text: 'One' }, { text: 'Two' });
  await tab.page.goto(pageUrl);
  await tab.click('Add key');
  await tab.fill('[name=apiKey]', KEY);
  await tab.fill('[name=baseUrl]', mock.url);
  await tab.page.locator('[name=remember]').click();
  await tab.click('Save');

  await tab.say('A story');
  await tab.texts('.markdown').toEqual(['Once']);
  await tab.click('Stop');
  await mock.waitFor('disconnects', 1);
  await tab.expectMessages('A story', 'Once');

  await tab.say('Pack');
  await tab.texts('.question ins').toEqual(['+hat']);
  await tab.page.reload();
  await tab.click('Allow', 2);
  await tab.expectMessages('A story', 'Once', 'Pack', 'Packed');

  await tab.say('Count');
  await tab.expectMessages('A story', 'Once', 'Pack', 'Packed', 'Count', 'One');
  await tab.click('Regenerate with flash', 2);
  await tab.expectMessages('A story', 'Once', 'Pack', 'Packed', 'Count', 'Two');
  await tab.page.reload();
  await tab.expectMessages('A story', 'Once', 'Pack', 'Packed', 'Count', 'Two');
  await tab.click('Previous version');
  await tab.expectMessages('A story', 'Once', 'Pack', 'Packed', 'Count', 'One');

  await tab.click('New conversation');
  await tab.fill('[type=search]', 'packed');
  await tab.texts('nav mark').toEqual(['Packed']);
});

test('a draft outlasts a reload with its file, and its answer has maths and prose', async ({
  tab,
  mock,
  serve,
}) => {
  await mock.reply(
    { text: PROSE.join('\n\n') },
    { text: FORMULAS.map(([text]) => text).join('\n\n---\n\n') },
  );
  const path = join(serve.project, 'list.csv');
  await writeFile(path, 'milk;2\r\n');
  await tab.page.goto(await serve.start());
  await tab.fill('#message:read-write', 'Read it');
  const [chooser] = await Promise.all([tab.page.waitForFileChooser(), tab.click('Attach files')]);
  await chooser.accept([path]);
  await tab.texts('.attachments li').toEqual(['list.csv']);
  await tab.page.reload();
  await tab.texts('.attachments li, #message').toEqual(['list.csv', 'Read it']);

  await tab.click('Send');
  await tab.texts('[aria-busy=false] .markdown p').toEqual(PROSE);
  expect((await mock.lastRequest()).body).toContain('list.csv');
  await tab.say('And maths?');
  await tab.texts('annotation').toEqual(FORMULAS.flatMap(([, ...tex]) => tex));
});

test('an agent answers through a reload', async ({ tab, mock, serve }) => {
  await mock.reply({ stream: [{ text: 'Once' }, { hold: 'rest' }, { text: ' upon' }, 'stop'] });
  await tab.page.goto(await serve.start('--backend', 'gemini'));
  await tab.say('A story');
  await tab.texts('.markdown').toEqual(['Once']);
  await tab.page.reload();
  await mock.release('rest');
  await tab.expectMessages('A story', 'Once upon');
});
