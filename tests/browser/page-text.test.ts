// What models write is shown as they meant it.

import type { Page } from '@playwright/test';
import { expect } from './fixtures.js';
import { history, importBytes } from './histories.js';
import { ANSWER, CODE, FORMULAS, grounded, PROSE } from './samples.js';
import { test } from './serve.js';
import { button, enterKey, expectAccessible, expectAnswer, log, say } from './visitor.js';

const { raw } = String;
const answers = (page: Page) => log(page).locator('article > .markdown');

async function show(page: Page, texts: string[]) {
  await importBytes(page, history(texts.map((text) => ['Q', text])));
  await expect(answers(page)).toHaveCount(texts.length);
  await expect(log(page).locator('[aria-busy=true]')).toHaveCount(0);
}

/** For each answer, the text of all that matches `selector`. */
const each = (page: Page, selector: string) =>
  answers(page).evaluateAll(
    (all, selector) =>
      all.map((one) => [...one.querySelectorAll(selector)].map((it) => it.textContent?.trim())),
    selector,
  );

test.beforeEach(({ page, pageUrl }) => page.goto(pageUrl));

test('it draws Markdown, thoughts and citations', async ({ page, context, mock }) => {
  await context.grantPermissions(['clipboard-read', 'clipboard-write']);
  const chip = '<a class="chip" href="https://example.com/q" onclick="alert(1)">fuji height</a>';
  await mock.reply(grounded(`<style>.chip { color: rgb(1, 2, 3) }</style>${chip}`));
  await enterKey(page, mock.url);
  await button(page, 'Settings').click();
  await page.getByLabel('Google Search').check();
  await button(page, 'Save').click();
  await say(page, 'How high?');
  await expectAnswer(page, 'Start early');
  expect((await mock.lastRequest()).body).toContain('googleSearch');

  await expect(page.getByRole('cell')).toHaveText(['Yoshida', '6']);
  await expect(log(page).locator('.hljs-keyword')).toHaveText('const');
  await button(page, 'Copy code').click();
  await expect(button(page, 'Copied')).toBeVisible();
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(CODE);
  await log(page).getByRole('article').last().locator('.actions button').first().click();
  await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(ANSWER);

  await expect(page.getByText('A known height.')).toBeHidden();
  await page.getByText('Thoughts').click();
  await expect(page.getByText('A known height.')).toBeVisible();

  await expect(log(page).locator('a[href="https://example.com/fuji"]')).toHaveText([
    '1',
    'example.com',
  ]);
  await expect(page.locator('iframe')).toHaveAttribute('sandbox', /^(?!.*scripts)/);
  const suggestion = page.frameLocator('iframe').getByRole('link');
  await expect(suggestion).toHaveCSS('color', 'rgb(1, 2, 3)');
  await expect(suggestion).toHaveAttribute('target', '_blank');
  await expect(suggestion).not.toHaveAttribute('onclick');
});

test('formulas are typeset, however they are marked', async ({ page }) => {
  await show(
    page,
    FORMULAS.map(([text = '']) => text),
  );
  await expect.poll(() => each(page, 'annotation')).toEqual(FORMULAS.map(([, ...tex]) => tex));
  await expect(answers(page).nth(2).locator('.katex-display')).toBeVisible();
  await expect(answers(page).last().locator('code')).toHaveText(['$a$', '\\(b\\)', 'echo $c$ $$']);
});

test('prose and prices stay as they were written', async ({ page }) => {
  await show(page, [...PROSE, '$x$']);
  await expect(log(page).locator('.katex')).toHaveCount(1);
  expect((await each(page, '.piece')).flat().slice(0, -1)).toEqual(PROSE);
});

test('emphasis is drawn, also inside a word', async ({ page }) => {
  await show(page, [
    '*a* ~~b~~ **S**mart un**believ**able **Note:**this **重要：**这是 **2*3*4** **c**/**d**',
  ]);
  const marked = ['a', 'b', 'S', 'believ', 'Note:', '重要：', '2*3*4', 'c', 'd'];
  expect(await each(page, 'em, del, strong')).toEqual([marked]);
});

test('escapes still work, and so does emphasis beside other scripts', async ({ page }) => {
  await show(page, [raw`a\_b, 2\*3, $\mu$\_x, D:\\a\\b\_c, 这是*重点*吗, *é* and */etc*`]);
  await expect(answers(page)).toContainText(/^a_b, 2\*3, .*_x, D:\\a\\b_c, 这是重点吗/);
  expect(await each(page, 'em')).toEqual([['重点', 'é', '/etc']]);
});

test('a list keeps the numbers that were written, unless they are all the same', async ({
  page,
}) => {
  await show(page, ['2. a\n5. b\n   1. c\n   1. d\n6. e', '3. a\n2. b\n1. c']);
  const numbers = await log(page)
    .locator('li')
    .evaluateAll((items) => items.map((item) => item.getAttribute('value')));
  expect(numbers).toEqual([null, '5', null, null, null, null, '2', '1']);
});

test('a table keeps every cell, and breaks lines', async ({ page }) => {
  const rows = [
    '| $|x|$ | $P(A|B)$ |',
    '| `a | b` | `<br>` |',
    '| one<br>two<BR />three | a | b |',
    '| $$ | $5 |',
    '| $$ | $6 |',
    '|$|$$|',
  ];
  await show(page, [['| $|y|$ | Name |', '|---|---|', ...rows].join('\n')]);
  await expect(log(page).locator('annotation')).toHaveText(['|y|', '|x|', 'P(A|B)']);
  const cells = await page.getByRole('cell').allInnerTexts();
  expect(cells.slice(2)).toEqual([
    'a | b',
    '<br>',
    'one\ntwo\nthree',
    'a | b',
    '$$',
    '$5',
    '$$',
    '$6',
    '$',
    '$$',
  ]);
});

test('the maths library loads for the first formula, and nothing comes from another origin', async ({
  page,
  mock,
  serve,
}) => {
  await page.goto('about:blank');
  const asked: string[] = [];
  page.on('request', (request) => asked.push(request.url()));
  const complaints: string[] = [];
  page.on('console', (line) => line.type() === 'error' && complaints.push(line.text()));
  const commands = raw`$\href{${mock.url}}{a}$ $\includegraphics{${mock.url}/a.png}$ $\htmlClass{toast}{b}$ $\text{<img src=x>}$`;
  await mock.reply({ text: 'It is $5.' }, { text: raw`$$\boxed{\sqrt{\frac12}}$$ ${commands}` });
  await page.goto(await serve.start());
  await say(page, 'How much?');
  await expectAnswer(page, 'It is $5.');
  expect(asked.join()).not.toMatch(/katex/i);

  await say(page, 'And?');
  await expect(log(page).locator('.katex')).toHaveCount(5);
  await page.waitForFunction(() =>
    [...document.fonts].some((font) => font.family.includes('KaTeX') && font.status === 'loaded'),
  );
  await expect(log(page).locator('a, img, .toast')).toHaveCount(0);
  expect(new Set(asked.map((url) => new URL(url).origin))).toEqual(
    new Set([new URL(page.url()).origin]),
  );
  expect(complaints).toEqual([]);
  await expectAccessible(page);
});

test('a formula shows its source if the library does not load', async ({ page }) => {
  await page.route(/katex/, (route) => route.abort());
  const failure = page.waitForEvent('requestfailed');
  await show(page, [raw`So $5\% \\ x$.`]);
  await failure;
  await expect(answers(page)).toHaveText(raw`So $5\% \\ x$.`);
});

const many = (line: (n: number) => string, count = 900) =>
  Array.from({ length: count }, (_, n) => line(n));

test('a long block that is drawn in pieces keeps its text, numbering and links', async ({
  page,
  context,
}) => {
  await context.grantPermissions(['clipboard-read', 'clipboard-write']);
  const code = many((n) => `${n % 7 ? '' : '\n'}${n % 3 ? '  ' : ''}let a${n} = $b$ * 2 * 3;`)
    .join('\n')
    .trim();
  const oneLine = many((n) => `{"key${n}": "😀 *a*"},`).join('');
  await show(page, [
    `\`\`\`js\n${code}\n\`\`\`\nEnd`,
    `1. Save:\n\n${`\`\`\`js\n${code}\n\`\`\``.replace(/^(?=.)/gm, '   ')}\n2. End`,
    `\`\`\`\n${oneLine}\n\`\`\``,
    many((n) => `1. The item number ${n}`).join('\n'),
    `- Top\n${many((n) => `    - The item number ${n}`).join('\n')}`,
    `| A | B |\n|---|---|\n${many((n) => `| The row number | ${n} |`).join('\n')}`,
    many((n) => `Some **bold ${n}. Words** here.`).join(' '),
    many((n) => `> The quoted line **${n}**`).join('\n'),
    `See [this][1].\n\n${many((n) => `A paragraph, number ${n}`).join('\n\n')}\n\n[1]: https://example.com/`,
    `${'>'.repeat(7000)} Deep`,
  ]);
  for (const pieces of (await each(page, '.piece')).slice(0, -1))
    expect(pieces.length).toBeGreaterThan(2);
  for (const [index, expected] of [code, code, oneLine].entries()) {
    await answers(page).nth(index).scrollIntoViewIfNeeded();
    await answers(page).nth(index).locator('.code:not(.rest) button').click();
    await expect.poll(() => page.evaluate(() => navigator.clipboard.readText())).toBe(expected);
  }
  const numbers = (list: HTMLOListElement[]) =>
    list.flatMap(({ start, children }) =>
      [...children].flatMap((item, at) => (item.matches('.rest') ? [] : start + at)),
    );
  expect(await answers(page).nth(1).locator('ol').evaluateAll(numbers)).toEqual([1, 2]);
  expect(await answers(page).nth(3).locator('ol').evaluateAll(numbers)).toEqual(
    many((n) => `${n + 1}`).map(Number),
  );
  expect((await each(page, 'li li'))[4]).toEqual(many((n) => `The item number ${n}`));
  expect((await each(page, 'td + td'))[5]).toEqual(many(String));
  expect((await each(page, 'strong'))[6]).toEqual(many((n) => `bold ${n}. Words`));
  expect((await each(page, 'blockquote strong'))[7]).toEqual(many(String));
  expect((await each(page, 'a[href="https://example.com/"]'))[8]).toEqual(['this']);
  await expect(answers(page).last()).toContainText('Deep');
});

test('a long answer streams without redrawing its start, and is the same after a reload', async ({
  page,
  mock,
}) => {
  const rows = many((n) => `| $x_${n % 9}$ | The row ${n} |\n`, 700).join('');
  const chunks = (text: string) => text.match(/.{1,97}/gs)?.map((text) => ({ text })) ?? [];
  await mock.reply({
    stream: [
      ...chunks(`| A | B |\n|--|--|\n${rows}`),
      { hold: 'rest' },
      ...chunks(`${rows}\nFinish`),
      'stop',
    ],
  });
  await enterKey(page, mock.url);
  await say(page, 'A table');
  await expect(log(page)).toContainText('The row 699');
  const first = await log(page).locator('td').first().elementHandle();
  await mock.release('rest');
  await expectAnswer(page, 'Finish');
  await expect(log(page).getByText('Finish')).toBeInViewport();
  await expect(button(page, 'Go to the latest')).toBeHidden();
  expect(await first?.evaluate((cell) => cell.isConnected)).toBe(true);

  await expect(log(page).locator('.katex')).toHaveCount(1400);
  const streamed = await each(page, '.piece');
  await page.reload();
  await expect(log(page).locator('.katex')).toHaveCount(1400);
  expect(await each(page, '.piece')).toEqual(streamed);
  await expect(log(page).getByText('Finish')).toBeInViewport();
});
