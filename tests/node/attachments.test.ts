import { attachment, type Media } from 'turnkeep';
import { expect, failure, first, test } from './fixtures.js';

const utf16 = Buffer.from('\ufeffДа\r\n', 'utf16le');
const files: [string, string, string | Uint8Array<ArrayBuffer>, string, string][] = [
  ['logo.svg', 'image/svg+xml', '<svg/>', 'text/plain', '<svg/>'],
  ['sales.csv', 'application/vnd.ms-excel', '\ufeffa,b\r\n', 'text/csv', 'a,b\n'],
  ['main.ts', 'video/mp2t', 'let a;', 'text/plain', 'let a;'],
  ['Makefile', '', 'all:', 'text/plain', 'all:'],
  ['little.txt', 'text/plain', utf16, 'text/plain', 'Да\n'],
  ['big.txt', '', Buffer.from(utf16).swap16(), 'text/plain', 'Да\n'],
];
for (const [name, type, saved, mimeType, text] of files) {
  test(`${name} is sent as text, with its name`, async ({ mock, open }) => {
    await mock.reply({ text: 'Read' }, { text: 'Read' });
    const chat = await open();
    const read = await attachment(new File([saved], name, { type }));
    for (const file of [read, { ...read, data: Buffer.from(saved).toString('base64') }]) {
      await chat.send(file).result;
      expect((await mock.lastRequest()).json.contents.at(-1)?.parts).toEqual([
        { text: `[Attached file: "${name}"]` },
        { inlineData: { mimeType, data: Buffer.from(text).toString('base64') } },
      ]);
    }
  });
}

test('text that does not decode is refused with the cause', async ({ open }) => {
  const chat = await open();
  const send = (data: Uint8Array) => () => chat.send({ mimeType: '', name: 'a.txt', data });
  expect(send(Buffer.from('café', 'latin1'))).toThrow(failure('invalid_input', 'not UTF-8'));
  expect(send(utf16.subarray(0, 5))).toThrow(failure('invalid_input', 'damaged UTF-16'));
});

test('a draft image is marked, and can be sent like any other', async ({ mock, open }) => {
  const image = { inlineData: { mimeType: 'image/png', data: 'AAAA' } };
  await mock.reply({ parts: [{ ...image, thought: true }, image] }, { text: 'Seen' });
  const chat = await open();
  const turn = chat.send('Draw');
  expect((await first(turn, 'media')).thought).toBe(true);
  await turn.result;
  const media = chat.transcript()[1]?.media as Media[];
  expect(media.map((item) => item.thought)).toEqual([true, undefined]);
  expect((await chat.send(media).result).status).toBe('done');
});

test('bytes, files and URIs are attached in order', async ({ mock, open }) => {
  await mock.reply({ text: 'Seen' });
  const chat = await open();
  const file = await attachment(new File(['%PDF'], 'menu.pdf', { type: 'application/pdf' }));
  const view = new Uint8Array([9, 1, 2, 3]).subarray(1);
  const remote = { mimeType: 'video/mp4', uri: 'https://example.com/a.mp4' };
  await chat.send([{ mimeType: 'image/png', data: view }, 'and \ud83d', file, remote]).result;
  expect((await mock.lastRequest()).json.contents[0]?.parts).toEqual([
    { inlineData: { mimeType: 'image/png', data: 'AQID' } },
    { text: 'and \ufffd' },
    { text: '[Attached file: "menu.pdf"]' },
    { inlineData: { mimeType: 'application/pdf', data: btoa('%PDF') } },
    { fileData: { mimeType: 'video/mp4', fileUri: remote.uri } },
  ]);
  expect(chat.transcript()[0]?.media[1]?.name).toBe('menu.pdf');
});
