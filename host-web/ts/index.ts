// The entry `turnkeep`, which finds the wasm file beside itself.

import { findWasm } from './locate.js';

export * from './api.js';

findWasm();
