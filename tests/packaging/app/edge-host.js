// As in an edge runtime, the module is compiled beforehand, nothing may be compiled later, and
// there are none of Node's modules.

import { readFileSync } from 'node:fs';

const [bundle, baseUrl] = process.argv.slice(2);
const bytes = readFileSync(new URL(import.meta.resolve('turnkeep/turnkeep.wasm')));
const module = new WebAssembly.Module(bytes);
// Node's `fetch` compiles wasm of its own.
await fetch(`${baseUrl}/mock/requests`);
const { instantiate } = WebAssembly;
WebAssembly.compile = () => Promise.reject(new Error('compiling is not allowed'));
WebAssembly.instantiate = (source, imports) =>
  source instanceof WebAssembly.Module ? instantiate(source, imports) : WebAssembly.compile();
process.getBuiltinModule = undefined;

const { answer } = await import(bundle);
console.log(await answer(undefined, baseUrl).catch((error) => error.message));
console.log(await answer(module, baseUrl));
