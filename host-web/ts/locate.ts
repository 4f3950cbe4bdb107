// Finds the wasm file beside the package's own.

import { sources } from './wasm/load.js';

/** The little of Node's `process` that is needed. An `import` of `node:fs` would upset bundlers. */
interface NodeGlobals {
  process?: {
    getBuiltinModule?(id: 'node:fs'): { readFileSync(url: URL): BufferSource };
  };
}

/** @internal */
export function findWasm(): void {
  sources.bundled = async () => {
    // Bundlers know this very expression, and copy the file.
    const url = new URL('./generated/binding_bg.wasm', import.meta.url);
    const files = (globalThis as NodeGlobals).process?.getBuiltinModule?.('node:fs');
    return files && url.protocol === 'file:' ? files.readFileSync(url) : fetch(url);
  };
}
