// Finds the wasm file beside the package's own.

import { sources } from './wasm/load.js';

/** The little of Node's `process` that is needed. An `import` of `node:fs` would upset bundlers. */
interface NodeGlobals {
  process?: {
    getBuiltinModule?(id: 'node:fs/promises'): { readFile(url: URL): Promise<BufferSource> };
  };
}

/** @internal */
export function findWasm(): void {
  sources.bundled = () => {
    // Bundlers know this very expression, and copy the file.
    const url = new URL('./generated/binding_bg.wasm', import.meta.url);
    const files = (globalThis as NodeGlobals).process?.getBuiltinModule?.('node:fs/promises');
    return files && url.protocol === 'file:' ? files.readFile(url) : fetch(url);
  };
}
