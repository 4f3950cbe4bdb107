import { openChat } from 'turnkeep';
import { fileStore } from 'turnkeep/node';

// Neither the view nor the lease is given up, and the process must end all the same.
const [baseUrl, folder] = process.argv.slice(2);
const chat = await openChat({ apiKey: 'test-key', baseUrl, id: 'trip', store: fileStore(folder) });
chat.view().subscribe(() => {});
await chat.send('Hi').result;
console.log(...chat.transcript().map((entry) => entry.text));
