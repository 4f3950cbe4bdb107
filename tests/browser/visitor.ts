// What a visitor does on the chat page.

import { readFile } from 'node:fs/promises';
import { AxeBuilder } from '@axe-core/playwright';
import { expect, type Page } from '@playwright/test';

export const log = (page: Page) => page.getByRole('log');
export const box = (page: Page) => page.getByRole('textbox', { name: 'Message' });
export const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
export const approval = (page: Page) => page.getByRole('region', { name: 'Approval' });
export const regenerate = (page: Page) => page.getByRole('button', { name: /^Regenerate/ });
export const cards = (page: Page) => page.getByRole('figure');
export const attachments = (page: Page) => page.getByLabel('Attachments').getByRole('listitem');
export const versions = (page: Page) => page.getByRole('group', { name: 'Versions' });

export async function enterKey(
  page: Page,
  baseUrl: string,
  { key = 'test-key', remember = true } = {},
) {
  await button(page, 'Settings').click();
  await page.getByLabel('API key').fill(key);
  await page.getByLabel('Base URL').fill(baseUrl);
  await page.getByLabel('Remember').setChecked(remember);
  await button(page, 'Save').click();
  await expect(page.getByRole('dialog')).toBeHidden();
}

/** The id of the conversation on screen. */
export const sessionOf = (page: Page) => new URL(page.url()).hash.slice(1);

/** How many conversations are open in all tabs. Each holds a Web Lock. */
export const leases = (page: Page) =>
  page.evaluate(async () => (await navigator.locks.query()).held?.length);

export async function say(page: Page, text: string) {
  await box(page).fill(text);
  await button(page, 'Send').click();
}

/** Waits until the transcript has `text` and no turn is running. */
export async function expectAnswer(page: Page, text: string) {
  await expect(log(page)).toContainText(text);
  await expect(log(page)).toHaveAttribute('aria-busy', 'false');
}

/** The records of one object store in IndexedDB, read without the page's help. */
export function records(page: Page, databaseName: string, store: string) {
  return page.evaluateHandle(
    async ([databaseName, store]) => {
      const result = <T>(request: IDBRequest<T>) =>
        new Promise<T>((resolve) =>
          request.addEventListener('success', () => resolve(request.result)),
        );
      const database = await result(indexedDB.open(databaseName));
      const all = await result(database.transaction(store).objectStore(store).getAll());
      database.close();
      return all;
    },
    [databaseName, store] as const,
  );
}

/** All the histories that the page has saved, as one text. */
export async function saved(page: Page): Promise<string> {
  return (await records(page, 'turnkeep', 'chunks')).evaluate((chunks) => new Blob(chunks).text());
}

/** Each message's own words, without the controls around them. */
export const messages = (page: Page) => log(page).locator('.bubble, article > .markdown');

/** Clicks the button that opens a file picker, and picks `files`. */
export async function pick(page: Page, name: string, files: Parameters<Page['setInputFiles']>[1]) {
  const [chooser] = await Promise.all([
    page.waitForEvent('filechooser'),
    button(page, name).click(),
  ]);
  await chooser.setFiles(files);
}

export async function expectAccessible(page: Page) {
  // Search suggestions are Google's markup, in a frame where axe cannot run.
  const axe = new AxeBuilder({ page }).setLegacyMode().options({ iframes: false });
  const { violations } = await axe.analyze();
  expect(violations.map(({ id, nodes }) => [id, nodes.map((node) => node.html)])).toEqual([]);
}

/** The conversations in the sidebar. */
export const list = (page: Page) => page.getByRole('navigation').getByRole('link');

/** Clicks the button `action` of the conversation `title` in the sidebar. */
export async function clickInList(page: Page, title: string, action: string) {
  const row = page.getByRole('navigation').getByRole('listitem').filter({ hasText: title });
  await row.hover();
  await row.getByRole('button', { name: action, exact: true }).click();
}

/** Clicks the button `name` of the dialog that asks whether the visitor is sure. */
export async function confirm(page: Page, name: string) {
  await page.getByRole('dialog').getByRole('button', { name }).click();
}

export async function rename(page: Page, title: string, newTitle: string) {
  await clickInList(page, title, 'Rename');
  await page.getByLabel('Title').fill(newTitle);
  await page.keyboard.press('Enter');
}

/** Exports the conversation `title`, and gives the file that is downloaded. */
export async function exported(page: Page, title: string, action = 'Export') {
  const downloading = page.waitForEvent('download');
  await clickInList(page, title, action);
  const download = await downloading;
  const text = await readFile(await download.path(), 'utf8');
  return { name: download.suggestedFilename(), text };
}
