import { join } from 'node:path';
import { build } from 'vite';
import { root } from '../support/mock.js';
import { call, expect, site, test, YES } from './fixtures.js';

type Example = typeof import('../../host-web/examples/booking.js');

test('the booking example books once, compacts, and goes on after a reload', async ({
  page,
  mock,
}) => {
  const outDir = test.info().outputPath('site');
  const lib = {
    entry: join(root, 'host-web/examples/booking.ts'),
    formats: ['es' as const],
    fileName: 'booking',
  };
  await build({ root, configFile: false, logLevel: 'error', build: { outDir, lib } });

  const book = call('book', { time: '19:00', guests: 2 });
  const long = { text: 'Two at 19:00?', usage: { prompt: 40_000, output: 5 } };
  await mock.reply({ text: 'For when?' }, long, { text: 'They want a table.' }, book, book, {
    text: 'Booked!',
  });
  await mock.decide(YES);

  await site(outDir)({}, async (url) => {
    const reloadAndSay = async (text: string) => {
      await page.goto(`${url}booking.js`);
      const example = await page.evaluateHandle<Example>("import('./booking.js')");
      const chat = await example.evaluateHandle(
        ({ openBooking }, baseUrl) => openBooking('test-key', baseUrl),
        mock.url,
      );
      return chat.evaluate(
        (chat, text) => chat.send(text).result.then(() => chat.transcript()),
        text,
      );
    };
    await reloadAndSay(`A table, please. ${'It is a birthday. '.repeat(100)}`);
    await reloadAndSay('Two, at seven');
    const transcript = await reloadAndSay('Yes');
    expect(transcript.flatMap((entry) => entry.toolCalls)).toMatchObject([
      { status: 'ok', output: 'Booked for 2 at 19:00' },
      { status: 'refused' },
    ]);
    expect(transcript.filter((entry) => entry.role === 'user')).toHaveLength(3);
    expect(transcript.map((entry) => entry.role)).toContain('summary');
  });
});
