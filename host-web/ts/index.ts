// The entry `turnkeep`, which finds the wasm files beside itself.

import { host } from './wasm/host.js';
import { sources } from './wasm/load.js';

export * from './api.js';

/** The little of Node that is needed. An `import` of it would upset bundlers. */
interface NodeModules {
  (id: 'node:fs'): { readFileSync(url: URL): BufferSource };
  (id: 'node:crypto'): { randomFillSync(bytes: Uint8Array): unknown };
}

const node = (globalThis as { process?: { getBuiltinModule?: NodeModules } }).process;

// Bundlers know these very expressions, and copy the files.
sources.full = async () => read(new URL('./generated/binding_bg.wasm', import.meta.url));
sources.gemini = async () => read(new URL('./generated/gemini.wasm', import.meta.url));

function read(url: URL): Promise<Response> | BufferSource {
  if (!node?.getBuiltinModule || url.protocol !== 'file:') return fetch(url);
  // Node's `fetch` loads this module anyway, while the global `crypto` is one more.
  host.fillRandom = node.getBuiltinModule('node:crypto').randomFillSync;
  return node.getBuiltinModule('node:fs').readFileSync(url);
}
