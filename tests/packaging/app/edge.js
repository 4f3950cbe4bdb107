import { openChat, setWasm } from 'turnkeep/edge';

export async function answer(module, baseUrl) {
  if (module) setWasm(module);
  const chat = await openChat({ apiKey: 'test-key', baseUrl });
  return (await chat.send('Hi').result).text;
}
