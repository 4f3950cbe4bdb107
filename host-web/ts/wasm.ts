import { describe, TurnkeepError } from './error.js';
import init from './generated/binding.js';

/** The little of Node's `process` that is needed. An `import` of `node:fs` would upset bundlers. */
interface NodeGlobals {
  process?: {
    getBuiltinModule?(id: 'node:fs/promises'): { readFile(url: URL): Promise<BufferSource> };
  };
}

let loading: Promise<unknown> | undefined;

/** Loads the wasm on first use. After a failure the next call tries again. */
export function loadWasm(): Promise<unknown> {
  loading ??= load().catch((cause) => {
    loading = undefined;
    const advice = 'check that the .wasm file is served, and that a CSP has wasm-unsafe-eval';
    const message = `turnkeep's wasm did not load (${describe(cause)}); ${advice}`;
    throw new TurnkeepError('config', message, { cause });
  });
  return loading;
}

async function load(): Promise<unknown> {
  // Bundlers know this very expression, and copy the file.
  const url = new URL('./generated/binding_bg.wasm', import.meta.url);
  const files = (globalThis as NodeGlobals).process?.getBuiltinModule?.('node:fs/promises');
  const source = files && url.protocol === 'file:' ? files.readFile(url) : fetch(url);
  return init({ module_or_path: await source });
}
