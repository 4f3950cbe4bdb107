// What streaming, search and loading cost in the page. docs/page.md has the method.

import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { extname } from 'node:path';
import { gzipSync } from 'node:zlib';
import type { Page } from '@playwright/test';
import { expect, test } from '../browser/fixtures.js';
import { history } from '../browser/histories.js';
import { button, enterKey, say } from '../browser/visitor.js';

const sentence = (n: number) =>
  `The **tide** at berth ${n} turns before the \`ferry\` leaves the quay.`;
const row = (n: number) => `| ${n} | ${sentence(n)} | ${n % 60} min |\n`;
const code = (n: number) =>
  `const tide${n} = berths.find((berth) => berth.name === "${n}"); // m\n`;
const section = (n: number) =>
  `## Berth ${n}\n\n${sentence(n).repeat(8)} It is $h_{${n}} = a \\sin t$.\n\n${`- ${sentence(n)}\n`.repeat(4)}\n` +
  `| A | B | C |\n|-|-|-|\n${row(n).repeat(4)}\n\`\`\`js\n${code(n).repeat(6)}\`\`\`\n\n`;

/** How each kind of answer begins, and what it then repeats. */
const SHAPES: Record<string, [string, (n: number) => string]> = {
  mixed: ['', section],
  paragraph: ['', (n) => `${sentence(n)} `],
  list: ['', (n) => `${n + 1}. ${sentence(n)}\n`],
  table: ['| A | B | C |\n|-|-|-|\n', row],
  code: ['```js\n', code],
};

function answer([start, unit]: (typeof SHAPES)[string], length: number): string {
  let text = start;
  for (let n = 0; text.length < length; n++) text += unit(n);
  return text;
}

/** The processor time, in milliseconds, that the page's main thread takes during `run`. */
async function cost(page: Page, run: () => Promise<unknown>): Promise<number> {
  const session = await page.context().newCDPSession(page);
  await session.send('Performance.enable');
  const read = async () =>
    (await session.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'ThreadTime')
      ?.value ?? Number.NaN;
  const before = await read();
  await run();
  return Math.round(((await read()) - before) * 1000);
}

const drawn = (page: Page) =>
  page.waitForFunction(
    () =>
      document.querySelector('[aria-busy=false] .piece:last-child')?.textContent?.includes('Finis'),
    null,
    { polling: 100, timeout: 0 },
  );

for (const [name, shape] of Object.entries(SHAPES)) {
  test(`streaming ${name}`, async ({ page, pageUrl, mock }) => {
    await page.goto(pageUrl);
    await enterKey(page, mock.url);
    const costs = [];
    // The first length only warms up the JavaScript engine.
    for (const length of [20_000, 100_000, 1_000_000]) {
      const pieces = `${answer(shape, length)}\nFinis`.match(/.{1,200}/gs) ?? [];
      await mock.reply({ stream: [...pieces.flatMap((text) => [{ text }, { delay: 1 }]), 'stop'] });
      await button(page, 'New conversation').click();
      await expect(button(page, 'What time is it where I am?')).toBeVisible();
      costs.push(await cost(page, () => say(page, 'Go').then(() => drawn(page))));
    }
    const [, small = 0, large = 0] = costs;
    const start = performance.now();
    await page.reload();
    await drawn(page);
    const opening = Math.round(performance.now() - start);
    await page.waitForFunction(() => !document.querySelector('[aria-busy=true]'), null, {
      polling: 100,
    });
    const whole = Math.round(performance.now() - start);
    console.log(
      `${name}: 100 kB ${small} ms, 1 MB ${large} ms, ratio ${(large / small).toFixed(1)}, reload ${opening} ms, whole ${whole} ms`,
    );
  });
}

for (const count of [100, 1000]) {
  test(`search over ${count}`, async ({ page, pageUrl, packageUrl }) => {
    const turns = Array.from({ length: 10 }, (_, n): [string, string] => [
      `Question ${n} of NUMBER.`,
      answer(['', sentence], 2000),
    ]);
    await page.route('**/package/**', async (route) =>
      route.fulfill({
        response: await route.fetch({
          url: route
            .request()
            .url()
            .replace(/.*\/package\//, packageUrl),
        }),
      }),
    );
    await page.goto(pageUrl);
    await page.evaluate(
      "import('/package/index.js').then((module) => { globalThis.turnkeep = module })",
    );
    await page.evaluate(
      async ([template, count]) => {
        const store = turnkeep.indexedDbStore();
        for (let n = 0; n < count; n++) {
          await store.replace(
            `c${n}`,
            undefined,
            new TextEncoder().encode(template.replaceAll('NUMBER', `#${n}`)),
          );
          localStorage[`turnkeep.label.c${n}`] = JSON.stringify({
            id: `c${n}`,
            title: `Trip ${n}`,
            at: count - n,
          });
        }
      },
      [history(turns), count] as const,
    );
    await page.unrouteAll();
    await enterKey(page, 'http://127.0.0.1:1');
    await page.reload();
    await expect(button(page, 'Attach files')).toBeEnabled();
    await expect(page.getByRole('link', { name: 'Trip 0' })).toBeVisible();

    /** From the input to the frame that shows `status`. */
    const search = (words: string, status: string) =>
      page.getByRole('searchbox').evaluate(
        async (input: HTMLInputElement, [words, status]) => {
          const start = performance.now();
          input.focus();
          input.value = words;
          input.dispatchEvent(new Event('input'));
          do await new Promise(requestAnimationFrame);
          while (input.parentElement?.textContent !== status);
          return Math.round(performance.now() - start);
        },
        [words, status] as const,
      );
    const first = await search(`#${count - 1}.`, '1 found');
    const [none, all] = [
      await search('tides', 'None found'),
      await search('ferry', `${count} found`),
    ];
    console.log(
      `${count} conversations: first search ${first} ms, then none found ${none} ms, all found ${all} ms`,
    );
  });
}

const TYPES = { '.js': 'text/javascript', '.css': 'text/css', '.wasm': 'application/wasm' };
/** Lighthouse's slow 4G. */
const SLOW = {
  offline: false,
  latency: 150,
  downloadThroughput: 200_000,
  uploadThroughput: 94_000,
};

test('loading', async ({ browser }) => {
  // As a static host does, it compresses what it serves.
  const host = createServer(async ({ url = '' }, response) => {
    const file = await readFile(`www/dist${url === '/' ? '/index.html' : url}`);
    const type = Object(TYPES)[extname(url)] ?? 'text/html';
    response.writeHead(200, { 'content-type': type, 'content-encoding': 'gzip' });
    response.end(gzipSync(file));
  });
  await new Promise<void>((listening) => host.listen(0, '127.0.0.1', listening));
  for (let round = 0; round < 5; round++) {
    const page = await browser.newPage();
    await page.addInitScript(() => localStorage.setItem('turnkeep.apiKey', 'key'));
    const session = await page.context().newCDPSession(page);
    await session.send('Network.emulateNetworkConditions', SLOW);
    await page.goto(`http://127.0.0.1:${(host.address() as AddressInfo).port}/`, {
      waitUntil: 'commit',
    });
    const when = (selector: string) =>
      page.waitForFunction((it) => document.querySelector(it) && performance.now(), selector);
    const [typing, open] = [
      await when('#message:focus'),
      await when('[aria-label="Attach files"]:enabled'),
    ];
    const ms = async (time: typeof open) => Math.round(Number(await time.jsonValue()));
    console.log(
      `it takes typing after ${await ms(typing)} ms, and is open after ${await ms(open)} ms`,
    );
    await page.close();
  }
  host.close();
});
