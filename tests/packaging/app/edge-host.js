// As in an edge runtime, the module is compiled beforehand and nothing may be compiled later.

import { readFileSync } from 'node:fs';
import { answer } from './out/edge.js';

const bytes = readFileSync(new URL(import.meta.resolve('turnkeep/turnkeep.wasm')));
const module = new WebAssembly.Module(bytes);
const { instantiate } = WebAssembly;
WebAssembly.instantiate = (source, imports) => {
  if (!(source instanceof WebAssembly.Module)) throw new Error('compiling is not allowed');
  return instantiate(source, imports);
};

console.log(await answer(undefined, process.argv[2]).catch((error) => error.message));
console.log(await answer(module, process.argv[2]));
