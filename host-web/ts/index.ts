// The entry `turnkeep`, which finds the wasm file beside itself.

import { sources } from './wasm/load.js';

export * from './api.js';

/** The little of Node's `process` that is needed. An `import` of `node:fs` would upset bundlers. */
interface NodeGlobals {
  process?: {
    getBuiltinModule?(id: 'node:fs/promises'): { readFile(url: URL): Promise<BufferSource> };
  };
}

sources.bundled = () => {
  // Bundlers know this very expression, and copy the file.
  const url = new URL('./generated/binding_bg.wasm', import.meta.url);
  const files = (globalThis as NodeGlobals).process?.getBuiltinModule?.('node:fs/promises');
  return files && url.protocol === 'file:' ? files.readFile(url) : fetch(url);
};
