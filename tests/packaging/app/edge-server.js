import { memoryStore, setWasm } from 'turnkeep/edge';
import { chatHandler, openChats } from 'turnkeep/server';

export async function answer(module, baseUrl) {
  setWasm(module);
  const chats = openChats({ store: memoryStore(), options: () => ({ apiKey: 'test-key', baseUrl }) });
  const handle = chatHandler(chats, { user: () => 'u1' });
  const messages = [{ id: 'm1', role: 'user', parts: [{ type: 'text', text: 'Hi' }] }];
  const request = new Request('http://localhost/api/chat', {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ id: 'trip', trigger: 'submit-message', messages }),
  });
  const events = await (await handle(request)).text();
  await chats.close();
  return events;
}
