import { describe, TurnkeepError } from '../error.js';
import { flatten } from '../flatten.js';
import type { ChatOptions } from '../options.js';
import { forGloo } from '../transport.js';
import { host } from './host.js';
import { Instance } from './instance.js';

type Find = () => Promise<WebAssembly.Module | BufferSource | Response>;

/**
 * @internal Where the wasm comes from, which is all that the package's entries differ in. `gemini`
 * is the smaller build, which has only plain chats with Gemini.
 */
export const sources: { given?: Find; full?: Find; gemini?: Find } = {};

const loading: Partial<Record<'full' | 'gemini', Promise<void> | undefined>> = {};

/**
 * @internal Loads on first use a wasm that will do for `options`, or for reading a history if there
 * are none. After a failure the next call tries again.
 */
export async function loadWasm(options?: ChatOptions): Promise<void> {
  const isSmallEnough = !options || isPlainGemini(options);
  if (isSmallEnough && loading.gemini) return loading.gemini;
  // Reading a history loads the full build, since any chat may follow.
  const takesSmall = options && isSmallEnough && !loading.full && !sources.given && sources.gemini;
  const build = takesSmall ? 'gemini' : 'full';
  const find = sources.given ?? sources[build];
  if (!find) throw new TurnkeepError('config', '`turnkeep/edge` has no wasm; call `setWasm` first');
  loading[build] ??= load(find, loading.gemini).catch((cause) => {
    loading[build] = undefined;
    const advice = 'check that the .wasm file is served, and that a CSP has wasm-unsafe-eval';
    const message = `turnkeep's wasm did not load (${describe(cause)}); ${advice}`;
    throw new TurnkeepError('config', message, { cause });
  });
  await loading[build];
}

function isPlainGemini(options: ChatOptions): boolean {
  const { provider = 'gemini', api, judge, decisions, flow, store, rules } = options;
  const tools = Object.values(flatten(options.tools ?? {}));
  const ruling = [...Object.values(flatten(rules ?? {})), ...tools.map((it) => it.rule)];
  return (
    provider === 'gemini' &&
    api !== 'interactions' &&
    [judge, decisions, flow, store?.shared].every((it) => it === undefined) &&
    tools.every((tool) => tool.when === undefined) &&
    ruling.every((rule) => typeof rule !== 'object')
  );
}

/** The full build must be the last to be taken into use, so it waits for a `smaller` one. */
async function load(find: Find, smaller: Promise<void> | undefined): Promise<void> {
  const module = await compile(await find());
  await smaller?.catch(() => {});
  Instance.use(module, { host, ...forGloo });
}

async function compile(source: Awaited<ReturnType<Find>>): Promise<WebAssembly.Module> {
  if (source instanceof WebAssembly.Module) return source;
  // Not `instanceof Response`, which has Node load all of `fetch`.
  if (!('ok' in source)) return WebAssembly.compile(source as BufferSource);
  const response = source as Response;
  if (!response.ok) throw new Error(`${response.url} gave status ${response.status}`);
  return response.headers.get('content-type') === 'application/wasm'
    ? WebAssembly.compileStreaming(response)
    : WebAssembly.compile(await response.arrayBuffer());
}
