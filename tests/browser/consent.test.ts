import type { Page } from '@playwright/test';
import type { Mock } from '../support/mock.js';
import { call, expect, loadPackage, test, YES } from './fixtures.js';

const book = call('book', { time: '19:00' });

/** Opens the saved chat in a new document. With `hangs`, its tool never returns. */
async function reload(page: Page, packageUrl: string, mock: Mock, hangs = false) {
  await loadPackage(page, packageUrl);
  return page.evaluateHandle(
    ({ baseUrl, hangs }) => {
      const { calledOk, confirmed, indexedDbStore, openChat } = turnkeep;
      return openChat({
        apiKey: 'test-key',
        baseUrl,
        id: 'trip',
        store: indexedDbStore(),
        judge: { timeoutMs: 60_000 },
        flow: {
          stages: [
            { id: 'open', next: [{ to: 'booked', when: calledOk('book') }] },
            { id: 'booked' },
          ],
        },
        tools: {
          book: {
            description: 'Book a table',
            when: confirmed(),
            run({ time }, { state }) {
              localStorage.runs = Number(localStorage.runs ?? 0) + 1;
              state.set('time', time);
              return hangs ? new Promise(() => {}) : 'Booked';
            },
          },
        },
      });
    },
    { baseUrl: mock.url, hangs },
  );
}

const runs = (page: Page) => page.evaluate(() => localStorage.runs);

test('a reload while a confirmed tool runs leaves it unknown, and a second yes is refused', async ({
  page,
  packageUrl,
  mock,
}) => {
  await mock.reply(book, book, { text: 'I cannot tell' });
  await mock.decide(YES, YES);
  const before = await reload(page, packageUrl, mock, true);
  await before.evaluate((chat) => void chat.send('Yes, at seven'));
  await page.waitForFunction(() => localStorage.runs);

  const after = await reload(page, packageUrl, mock);
  const calls = await after.evaluate(async (chat) => {
    await chat.send('Yes, I said').result;
    return chat.transcript().flatMap((entry) => entry.toolCalls);
  });
  expect(calls).toMatchObject([
    { status: 'unknown', ruling: { verdict: 'admitted' } },
    { status: 'refused', ruling: { verdict: 'refused' } },
  ]);
  expect(await after.evaluate((chat) => chat.unsettled().length)).toBe(1);
  expect(await runs(page)).toBe('1');
});

test('spent consent, the state and the stage survive a reload', async ({
  page,
  packageUrl,
  mock,
}) => {
  await mock.reply(book, { text: 'Booked' }, book, { text: 'It is booked already' });
  await mock.decide(YES);
  const before = await reload(page, packageUrl, mock);
  const { turn } = await before.evaluate((chat) => chat.send('Yes, at seven').result);

  const after = await reload(page, packageUrl, mock);
  expect(await after.evaluate((chat) => [chat.stage(), chat.state().get('time')])).toEqual([
    'booked',
    '19:00',
  ]);
  const calls = await after.evaluate(async (chat, turn) => {
    await chat.rewind(turn);
    await chat.send('Yes, at seven').result;
    return chat.transcript().flatMap((entry) => entry.toolCalls);
  }, turn);
  expect(calls).toMatchObject([
    { status: 'refused', output: expect.stringContaining('already made') },
  ]);
  expect(await runs(page)).toBe('1');
});

test('the chat page shows the stages and rulings of a saved chat', async ({
  page,
  packageUrl,
  pageUrl,
  mock,
}) => {
  await mock.reply(book, { text: 'See you at seven' });
  await mock.decide(YES);
  const chat = await reload(page, packageUrl, mock);
  const bytes = await chat.evaluate(async (chat) => {
    await chat.send('Yes, at seven').result;
    return [...chat.historyBytes()];
  });

  // The page has another origin, so the package is served there too to save the chat.
  await page.route(`${pageUrl}package/**`, async (route) => {
    const url = route.request().url().replace(`${pageUrl}package/`, packageUrl);
    await route.fulfill({ response: await route.fetch({ url }) });
  });
  await loadPackage(page, `${pageUrl}package/`);
  await page.evaluate(
    (bytes) => turnkeep.indexedDbStore().replace('trip', undefined, Uint8Array.from(bytes)),
    bytes,
  );

  await page.goto(`${pageUrl}#trip`);
  await expect(page.getByRole('figure')).toContainText('Admitted: the user agreed to this call');
  await expect(page.getByRole('log')).toContainText('Stage: booked');
});
