import { describe, TurnkeepError } from './error.js';
import init, { type InitInput } from './generated/binding.js';

/** @internal Where the wasm comes from, which is all that the package's entries differ in. */
export const sources: { given?: () => Promise<InitInput>; bundled?: () => Promise<InitInput> } = {};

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

async function load(finder: () => Promise<InitInput>): Promise<unknown> {
  return init({ module_or_path: await finder() });
}
