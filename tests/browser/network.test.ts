import { expect, loadPackage, test } from './fixtures.js';

test('a redirect is not followed, so the key stays with its server', async ({
  page,
  mock,
  packageUrl,
}) => {
  await loadPackage(page, packageUrl);
  const location = `${mock.url}/v1beta/models/gemini-flash-latest:streamGenerateContent?alt=sse`;
  await page.route(`${packageUrl}v1beta/**`, (route) =>
    route.fulfill({ status: 307, headers: { location } }),
  );
  const { error } = await page.evaluate(async (baseUrl) => {
    const chat = await turnkeep.openChat({ apiKey: 'test-key', baseUrl, retry: { attempts: 1 } });
    return chat.send('Hi').result;
  }, packageUrl);
  // A browser hides the status of a redirect, so turnkeep reports every one as 302.
  expect(error?.message).toContain('302');
  expect((await mock.report()).requests).toEqual([]);
});
