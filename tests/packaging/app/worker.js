import { indexedDbStore, openChat } from 'turnkeep';

self.onmessage = async ({ data: baseUrl }) => {
  const chat = await openChat({ apiKey: 'test-key', baseUrl, store: indexedDbStore() });
  for await (const piece of chat.send('Hi').text) self.postMessage(piece);
};
