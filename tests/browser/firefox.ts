// An ordinary Firefox, which Puppeteer drives over WebDriver BiDi. Playwright needs its own build.

import { expect } from '@playwright/test';
import { type Browser, launch, type Page } from 'puppeteer-core';
import { test as base } from './serve.js';

/** What a visitor does in one tab. */
class Tab {
  constructor(readonly page: Page) {}

  /** Clicks the button or link that has this label or text, once it is there and enabled. */
  async click(name: string, count = 1): Promise<void> {
    const named = `@aria-label="${name}" or normalize-space()="${name}"`;
    await this.page.locator(`::-p-xpath(//*[self::button or self::a][${named}])`).click({ count });
  }

  fill(selector: string, text: string): Promise<void> {
    return this.page.locator(selector).fill(text);
  }

  async say(text: string): Promise<void> {
    await this.fill('[aria-busy=false] > #message:read-write', text);
    await this.page.keyboard.press('Enter');
  }

  /** Expects the texts of all that matches `selector`, and waits for them. */
  texts(selector: string) {
    const read = (all: Element[]) =>
      all.map((it) => (it instanceof HTMLTextAreaElement ? it.value : it.textContent?.trim()));
    return expect.poll(() => this.page.$$eval(selector, read));
  }

  /** Expects these messages, with no turn running. */
  async expectMessages(...texts: string[]): Promise<void> {
    await this.texts('[aria-busy=false] :is(.bubble, article > .markdown)').toEqual(texts);
  }
}

export const test = base.extend<{ tab: Tab }, { firefox: Browser }>({
  firefox: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads the dependencies from it
    async ({}, use) => {
      const executablePath = process.env.FIREFOX ?? '/usr/bin/firefox-esr';
      const firefox = await launch({ browser: 'firefox', executablePath, timeout: 120_000 });
      await use(firefox);
      await firefox.close();
    },
    { scope: 'worker', timeout: 120_000 },
  ],
  async tab({ firefox }, use) {
    const context = await firefox.createBrowserContext();
    const page = await context.newPage();
    await page.setViewport({ width: 1280, height: 720 });
    const errors: unknown[] = [];
    page.on('pageerror', (error) => errors.push(error));
    await use(new Tab(page));
    await context.close();
    expect(errors).toEqual([]);
  },
});
