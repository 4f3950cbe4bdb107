// What a visitor does on the chat page.

import { AxeBuilder } from '@axe-core/playwright';
import { expect, type Page } from '@playwright/test';

export const log = (page: Page) => page.getByRole('log');
export const box = (page: Page) => page.getByRole('textbox', { name: 'Message' });
export const button = (page: Page, name: string) => page.getByRole('button', { name, exact: true });
export const approval = (page: Page) => page.getByRole('region', { name: 'Approval' });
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

export const leases = (page: Page) =>
  page.evaluate(async () => (await navigator.locks.query()).held?.length);

export async function say(page: Page, text: string) {
  await box(page).fill(text);
  await button(page, 'Send').click();
}

export async function expectAnswer(page: Page, text: string) {
  await expect(log(page)).toContainText(text);
  await expect(log(page)).toHaveAttribute('aria-busy', 'false');
}

/** The conversation's bytes in IndexedDB, read without the page's help. */
export function saved(page: Page): Promise<string> {
  return page.evaluate(async () => {
    const result = <T>(request: IDBRequest<T>) =>
      new Promise<T>((resolve) =>
        request.addEventListener('success', () => resolve(request.result)),
      );
    const database = await result(indexedDB.open('turnkeep'));
    const chunks = await result(database.transaction('chunks').objectStore('chunks').getAll());
    database.close();
    return new Blob(chunks).text();
  });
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
  // The suggestions are Google's markup, in a frame where axe cannot run.
  const axe = new AxeBuilder({ page }).setLegacyMode().options({ iframes: false });
  const { violations } = await axe.analyze();
  expect(violations.map(({ id, nodes }) => [id, nodes.map((node) => node.html)])).toEqual([]);
}

export const list = (page: Page) => page.getByRole('navigation').getByRole('link');

export async function onSaved(page: Page, title: string, action: string) {
  const row = page.getByRole('navigation').getByRole('listitem').filter({ hasText: title });
  await row.hover();
  await row.getByRole('button', { name: action, exact: true }).click();
}
