import { apart } from './apart.js';

/** The bytes of the wasm's memory. It never shrinks, so this is its peak so far. */
export type WasmSize = () => number;

function watchWasm(): WasmSize {
  let memory: WebAssembly.Memory;
  const { Instance } = WebAssembly;
  WebAssembly.Instance = class extends Instance {
    constructor(module: WebAssembly.Module, imports?: WebAssembly.Imports) {
      super(module, imports);
      WebAssembly.Instance = Instance;
      memory = this.exports.memory as WebAssembly.Memory;
    }
  };
  return () => memory.buffer.byteLength;
}

/** Runs `work` as `apart` does, and gives it a way to read the size of the wasm's memory. */
export function watchingWasm<T, A>(
  work: (size: WasmSize, argument: A) => Promise<T>,
  argument: A,
): Promise<T> {
  const helpers = [watchWasm, `const work = ${work};`];
  return apart(argument, (argument) => work(watchWasm(), argument), { helpers });
}
