import { type Chat, openChat, type TurnkeepError } from 'turnkeep';

declare const process: { argv: string[] };

async function talk(): Promise<[Chat, string]> {
  await using chat = await openChat({ apiKey: 'test-key', baseUrl: process.argv[2] });
  return [chat, (await chat.send('Hi').result).text];
}

const [chat, text] = await talk();
await chat.sendTrigger('Late').catch(({ kind }: TurnkeepError) => {
  console.log(`${text}, then ${kind}`);
});
