import { describe, TurnkeepError } from './error.js';
import init, { type InitInput } from './generated/binding.js';

let find: (() => Promise<InitInput>) | undefined;
let loading: Promise<unknown> | undefined;

/** Says where the wasm comes from, which is all that the package's entries differ in. */
export function findWasmWith(finder: () => Promise<InitInput>): void {
  find = finder;
}

/** Loads the wasm on first use. After a failure the next call tries again. */
export async function loadWasm(): Promise<void> {
  if (!find) throw new TurnkeepError('config', '`turnkeep/edge` has no wasm; call `setWasm` first');
  loading ??= load(find).catch((cause) => {
    loading = undefined;
    const advice = 'check that the .wasm file is served, and that a CSP has wasm-unsafe-eval';
    const message = `turnkeep's wasm did not load (${describe(cause)}); ${advice}`;
    throw new TurnkeepError('config', message, { cause });
  });
  await loading;
}

async function load(finder: () => Promise<InitInput>): Promise<unknown> {
  return init({ module_or_path: await finder() });
}
