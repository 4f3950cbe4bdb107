import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** The bytes of the wasm's memory. It never shrinks, so this is its peak so far. */
export type WasmSize = () => number;

function watchWasm(): WasmSize {
  let memory: WebAssembly.Memory;
  const { instantiate } = WebAssembly;
  Object.assign(WebAssembly, {
    async instantiate(bytes: BufferSource, imports: WebAssembly.Imports) {
      Object.assign(WebAssembly, { instantiate });
      const made = await instantiate(bytes, imports);
      memory = made.instance.exports.memory as WebAssembly.Memory;
      return made;
    },
  });
  return () => memory.buffer.byteLength;
}

/** Runs the source of `work` in a process of its own, which sees the wasm being made. */
export async function watchingWasm<T, A>(
  work: (size: WasmSize, argument: A) => Promise<T>,
  argument: A,
): Promise<T> {
  const call = `(${work})((${watchWasm})(), ${JSON.stringify(argument)})`;
  const script = ['--input-type=module', '--eval', `console.log(JSON.stringify(await ${call}))`];
  return JSON.parse((await promisify(execFile)(process.execPath, script)).stdout);
}
