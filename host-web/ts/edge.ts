// The entry `turnkeep/edge`: the whole package, except that it never looks for the wasm file.

import { TurnkeepError } from './error.js';
import { sources } from './wasm/load.js';

export * from './api.js';

/**
 * Hands over the compiled `turnkeep/turnkeep.wasm`. Call it before anything is opened; once the
 * wasm has loaded, it has no effect.
 */
export function setWasm(module: WebAssembly.Module | Promise<WebAssembly.Module>): void {
  if (!(module instanceof WebAssembly.Module || module instanceof Promise)) {
    throw new TurnkeepError('config', '`module` must be a WebAssembly.Module, or a promise of one');
  }
  sources.given = async () => module;
}
