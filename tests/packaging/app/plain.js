import { indexedDbStore, openChat } from 'turnkeep';

const tools = { time: { description: 'Tells the time', run: () => Date() } };
export const open = (apiKey) => openChat({ apiKey, tools, store: indexedDbStore() });
