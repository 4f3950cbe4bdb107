import { openChat, setWasm } from 'turnkeep/edge';
import file from 'turnkeep/turnkeep.wasm';

setWasm(WebAssembly.compileStreaming(fetch(new URL(file, import.meta.url))));

const chat = await openChat({ apiKey: 'test-key', baseUrl: location.hash.slice(1) });
for await (const piece of chat.send('Hi').text) document.querySelector('output').append(piece);
