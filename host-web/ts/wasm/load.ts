import { describe, TurnkeepError } from '../error.js';
import { host } from './host.js';
import { Instance } from './instance.js';

type Source = WebAssembly.Module | BufferSource | Response;

/** @internal Where the wasm comes from, which is all that the package's entries differ in. */
export const sources: { given?: () => Promise<Source>; bundled?: () => Promise<Source> } = {};

let loading: Promise<unknown> | undefined;

/** @internal Loads the wasm on first use. After a failure the next call tries again. */
export async function loadWasm(): Promise<void> {
  const find = sources.given ?? sources.bundled;
  if (!find) throw new TurnkeepError('config', '`turnkeep/edge` has no wasm; call `setWasm` first');
  loading ??= load(find).catch((cause) => {
    loading = undefined;
    const advice = 'check that the .wasm file is served, and that a CSP has wasm-unsafe-eval';
    const message = `turnkeep's wasm did not load (${describe(cause)}); ${advice}`;
    throw new TurnkeepError('config', message, { cause });
  });
  await loading;
}

async function load(find: () => Promise<Source>): Promise<void> {
  Instance.first(await compile(await find()), host);
}

async function compile(source: Source): Promise<WebAssembly.Module> {
  if (source instanceof WebAssembly.Module) return source;
  // Not `instanceof Response`, which has Node load all of `fetch`.
  if (!('ok' in source)) return WebAssembly.compile(source as BufferSource);
  const response = source as Response;
  if (!response.ok) throw new Error(`${response.url} gave status ${response.status}`);
  return response.headers.get('content-type') === 'application/wasm'
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
}
