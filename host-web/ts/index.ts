// The entry `turnkeep`, which finds the wasm file beside itself.

import { host } from './wasm/host.js';
import { sources } from './wasm/load.js';

export * from './api.js';

/** The little of Node that is needed. An `import` of it would upset bundlers. */
interface NodeModules {
  (id: 'node:fs'): { readFileSync(url: URL): BufferSource };
  (id: 'node:crypto'): { randomFillSync(bytes: Uint8Array): unknown };
}

sources.bundled = async () => {
  // Bundlers know this very expression, and copy the file.
  const url = new URL('./generated/binding_bg.wasm', import.meta.url);
  const node = (globalThis as { process?: { getBuiltinModule?: NodeModules } }).process;
  if (!node?.getBuiltinModule || url.protocol !== 'file:') return fetch(url);
  // Node's `fetch` loads this module anyway, while the global `crypto` is one more.
  host.fillRandom = node.getBuiltinModule('node:crypto').randomFillSync;
  return node.getBuiltinModule('node:fs').readFileSync(url);
};
