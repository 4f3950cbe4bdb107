import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { test } from '@playwright/test';

/** Node's flags that limit the wasm's memory to 32 MiB, so that a test can fill it. */
export const SMALL_MEMORY = ['--wasm-max-mem-pages=512'];

/** A `fetch` that answers "call NAME" with that call, and anything else with "OK". */
export async function gemini(_: string, { body }: RequestInit): Promise<Response> {
  const said: string = JSON.parse(String(body)).contents.at(-1).parts.at(-1).text ?? '';
  const part = said.startsWith('call ')
    ? { functionCall: { name: said.slice(5) } }
    : { text: 'OK' };
  const event = { candidates: [{ content: { parts: [part] }, finishReason: 'STOP' }] };
  return new Response(`data: ${JSON.stringify(event)}\n\n`);
}

/**
 * Runs `work` in a new process, which must then exit by itself. Only its source is copied, so of
 * the caller's scope it can use just `gemini` and the `helpers`.
 */
export async function apart<A, T>(
  argument: A,
  work: (argument: A) => Promise<T>,
  { flags = [] as string[], helpers = [] as unknown[] } = {},
): Promise<T> {
  const call = `console.log(JSON.stringify(await (${work})(${JSON.stringify(argument)})))`;
  const script = [gemini, ...helpers, call].join('\n');
  const args = [...flags, '--input-type=module', '--eval', script];
  // A test that times out must not leave its process spinning.
  const options = { timeout: test.info().timeout, killSignal: 'SIGKILL' as const };
  return JSON.parse((await promisify(execFile)(process.execPath, args, options)).stdout);
}
