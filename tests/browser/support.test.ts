// The support example, and with it the real `useChat`.

import { AxeBuilder } from '@axe-core/playwright';
import { mergeTests, type Page } from '@playwright/test';
import { sql, test as withPostgres } from '../support/postgres.js';
import { test as base, call, expect, hangAfter, NO, YES } from './fixtures.js';
import { type Instance, test as withInstances } from './instances.js';
import { button } from './visitor.js';

const test = mergeTests(base, withPostgres, withInstances);
test.slow();

const SERVER = [process.execPath, '--import', 'tsx', 'host-web/examples/support/server.ts'];

const texts = (page: Page) => page.locator('article p');
const cards = (page: Page) => page.locator('.card');
const payments = (all: Instance[]) => all.flatMap((it) => it.lines.filter((l) => /^Asked/.test(l)));

async function say(page: Page, text: string, submit = 'Send'): Promise<void> {
  await page.getByLabel('Message').fill(text);
  await button(page, submit).click();
}

test('useChat works against two processes that share only Postgres', async ({
  page,
  context,
  mock,
  database,
  start,
  balancer,
}) => {
  const env = { DATABASE_URL: database, GEMINI_API_KEY: 'key', GOOGLE_GEMINI_BASE_URL: mock.url };
  const all: Instance[] = [];
  const restart = async () => {
    await Promise.all(balancer.targets.map((instance) => instance.end('SIGKILL')));
    balancer.targets = await Promise.all([start(SERVER, env), start(SERVER, env)]);
    all.push(...balancer.targets);
  };
  await restart();
  await page.goto(balancer.url);

  await test.step('send, and reload in mid-answer', async () => {
    await mock.reply({ stream: [{ text: 'Good ' }, { hold: 'rest' }, { text: 'day.' }, 'stop'] });
    await say(page, 'Hello');
    await expect(texts(page)).toHaveText(['Hello', 'Good']);
    await page.reload();
    await expect(button(page, 'Stop')).toBeVisible();
    await expect(texts(page)).toHaveText(['Hello', 'Good']);
    await mock.release('rest');
    await expect(texts(page)).toHaveText(['Hello', 'Good day.']);
  });

  await test.step('stop', async () => {
    await mock.reply(hangAfter('Once upon'));
    await say(page, 'A story');
    await expect(texts(page).last()).toHaveText('Once upon');
    await button(page, 'Stop').click();
    await expect(page.getByText('Stopped')).toBeVisible();
    await mock.waitFor('disconnects', 1);
  });

  await test.step('edit an earlier message, and regenerate', async () => {
    await mock.reply({ text: 'Olá.' }, { text: '<b>Bom dia.</b>' });
    await button(page, 'Edit').first().click();
    await say(page, 'Olá', 'Save');
    await expect(texts(page)).toHaveText(['Olá', 'Olá.']);
    await button(page, 'Regenerate').click();
    await expect(texts(page)).toHaveText(['Olá', '<b>Bom dia.</b>']);
    expect((await mock.lastRequest()).json.contents).toHaveLength(1);
  });

  await test.step('approve by button and by typing, after both processes were killed', async () => {
    const typist = await context.newPage();
    await typist.goto(balancer.url);
    for (const [tab, item] of [
      [page, 'kettle'],
      [typist, 'mug'],
    ] as const) {
      await mock.reply(call('refund', { item }));
      await mock.decide(NO);
      await say(tab, `My ${item} leaks`);
      await expect(button(tab, 'Approve')).toBeEnabled();
    }
    // Killing a process that holds a lease would only make the test wait for the lease to expire.
    const held = 'select from turnkeep.conversations where holder is not null';
    await expect.poll(() => sql(database, held)).toEqual([]);
    await restart();
    expect(payments(all)).toEqual([]);

    await mock.reply({ text: 'The kettle is refunded.' }, { text: 'The mug is refunded.' });
    await mock.decide(YES);
    await button(page, 'Approve').click();
    await expect(texts(page).last()).toHaveText('The kettle is refunded.');
    await typist.reload();
    await expect(cards(typist)).toContainText('Refund $8.00 for the mug');
    await say(typist, 'Yes please');
    await expect(texts(typist).last()).toHaveText('The mug is refunded.');
    await expect(cards(page)).toContainText('Paid $39.00');
    await expect(cards(typist)).toContainText('Paid $8.00');
  });

  await Promise.all(balancer.targets.map((instance) => instance.end('SIGTERM')));
  expect(payments(all).sort()).toEqual([
    'Asked to pay $39.00 for kettle',
    'Asked to pay $8.00 for mug',
  ]);
});

test('one command starts it with no database and no key', async ({ page, browser, start }) => {
  const example = await start(['scripts/example'], {});
  const url = await example.url;
  await page.goto(url.href);
  await button(page, 'My kettle leaks').click();
  await expect(button(page, 'Approve')).toBeEnabled();
  expect((await new AxeBuilder({ page }).analyze()).violations).toEqual([]);
  await say(page, 'yes');
  await expect(texts(page).last()).toContainText('Paid $39.00 to your card');
  await say(page, 'And it came late');
  await expect(cards(page).last()).toContainText('Waiting for staff');
  await expect(texts(page).last()).toHaveText(
    'I have asked our staff. Their answer will show here.',
  );

  for (const [method, authorization] of [
    ['GET', ''],
    ['POST', 'Bearer guess'],
  ] as const) {
    const headers: Record<string, string> = authorization ? { authorization } : {};
    expect((await page.request.fetch(`${url}api/staff`, { method, headers })).status()).toBe(401);
  }
  const desk = await browser.newPage();
  await desk.goto(page.url());
  await expect(desk.getByText('How can we help?')).toBeVisible();
  await desk.goto(/http:\S+staff\S+/.exec(example.lines.join('\n'))?.[0] ?? '');
  await expect(cards(desk)).toContainText('And it came late');
  await button(desk, 'Approve').click();
  await expect(texts(page).last()).toContainText('Paid $10.00 to your card');
  await desk.close();
  expect(payments([example])).toEqual([
    'Asked to pay $39.00 for kettle',
    'Asked to pay $10.00 for a credit',
  ]);
});
