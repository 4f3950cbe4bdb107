// Captures async contexts, so that a turn never runs in the context of an unrelated request.

/** @internal Calls a function in one async context. */
export type Context = <T>(work: () => T) => T;

interface Globals {
  AsyncLocalStorage?: { snapshot?(): Context };
  process?: { getBuiltinModule?(id: string): Pick<Globals, 'AsyncLocalStorage'> | undefined };
}

/** A wasm module that does nothing but call `host.start` when it is instantiated. */
const STARTER = '\0asm\x01\0\0\0\x01\x04\x01\x60\0\0\x02\x0e\x01\x04host\x05start\0\0\x08\x01\0';

/** @internal */
export function currentContext(): Context {
  const globals = globalThis as Globals;
  const hooks = globals.process?.getBuiltinModule?.('node:async_hooks') ?? globals;
  return hooks.AsyncLocalStorage?.snapshot?.() ?? ((work) => work());
}

/**
 * @internal Gives an async context that belongs to no request. No API does that, and even this
 * module may have been loaded by a request. But the engine starts a wasm module from a task of its
 * own, which inherits no context.
 */
export async function emptyContext(): Promise<Context> {
  let context = currentContext();
  const start = () => {
    context = currentContext();
  };
  const bytes = Uint8Array.from(STARTER, (byte) => byte.charCodeAt(0));
  // A runtime that compiles no wasm from bytes has to do with the context that it was opened in.
  await WebAssembly.instantiate(bytes, { host: { start } }).catch(() => {});
  return context;
}
