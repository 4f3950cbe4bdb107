// Splits the options into core's `AgentSpec`, which core checks, and the rest, which is checked
// and wrapped here for `src/config.rs`.

import { bindTool } from './bind-tool.js';
import { check, checkKeys, refusalOf, typeOf } from './check.js';
import { describe, TurnkeepError } from './error.js';
import { flatten } from './flatten.js';
import { stringify } from './json.js';
import type { CallbackContext, ChatOptions, Hooks } from './options.js';
import { parser } from './schemas/parser.js';
import { checkStore } from './stores/adapter.js';
import { transport } from './transport.js';

/** The options that core does not know, and their types. A store may be of any class. */
const HOST_OPTIONS = {
  apiKey: 'string',
  credentials: 'function',
  fetch: 'function',
  id: 'string',
  store: undefined,
  history: 'Uint8Array',
  onPermission: undefined,
  telemetry: undefined,
  hooks: 'object',
  router: 'function',
} as const;

/** @internal The name of every option. The compiler keeps the list in step with core. */
export const OPTIONS = Object.keys({
  ...HOST_OPTIONS,
  provider: true,
  model: true,
  project: true,
  location: true,
  contextWindow: true,
  baseUrl: true,
  api: true,
  headers: true,
  system: true,
  thinking: true,
  includeThoughts: true,
  maxOutputTokens: true,
  responseSchema: true,
  builtinTools: true,
  contextTools: true,
  extraBody: true,
  maxRounds: true,
  stallTimeoutMs: true,
  pendingTimeoutMs: true,
  retry: true,
  compaction: true,
  tools: true,
  rules: true,
  decisions: true,
  judge: true,
  flow: true,
} satisfies Record<keyof ChatOptions, unknown>);

const HOOKS = { beforeTurn: verdict, afterTurn: nothing, beforeTool: verdict, afterTool: nothing };

/** @internal What a chat shares with its forks. `spec` and `setup` are the binding's arguments. */
export type Recipe = ReturnType<typeof split>;

/** @internal The functions and values that `src/config.rs` reads. */
export type Setup = Recipe['setup'];

/** @internal Checks the options, and gives all but `id` and `history`. */
export function split(options: ChatOptions) {
  const given = check('options', options, 'object', 'config');
  for (const [name, type] of Object.entries(HOST_OPTIONS)) {
    if (type && given[name] !== undefined) check(name, given[name], type, 'config');
  }
  const { apiKey, credentials, fetch, id, store, history, onPermission, telemetry, ...rest } =
    flatten(options, OPTIONS);
  if (telemetry !== undefined && typeof telemetry?.instrument !== 'function') {
    throw new TurnkeepError('config', '`telemetry` must be what `openTelemetry()` gives');
  }
  const { hooks = {}, tools = {}, router, responseSchema, system, ...spec } = rest;
  const handler = onPermission === 'later' ? undefined : onPermission;
  if (handler !== undefined && typeof handler !== 'function') {
    throw new TurnkeepError('config', "`onPermission` must be of type function, or 'later'");
  }
  const instruct = typeof system === 'function' ? system : undefined;
  const answer =
    responseSchema === undefined ? undefined : parser('responseSchema', 'answer', responseSchema);
  const judge = splitJudge(spec.judge);

  checkKeys('hooks', hooks, Object.keys(HOOKS), 'config');
  for (const [name, hook] of Object.entries(hooks)) {
    if (hook !== undefined) check(`hooks.${name}`, hook, 'function', 'config');
  }
  check('tools', tools, 'object', 'config');
  const bound = Object.entries(flatten(tools)).map(
    ([name, tool]) => [name, bindTool(name, tool)] as const,
  );
  const toolSpecs = Object.fromEntries(bound.map(([name, tool]) => [name, tool.spec]));

  return {
    spec: specJson({
      ...spec,
      system: instruct ? undefined : system,
      responseSchema: answer?.jsonSchema,
      tools: toolSpecs,
      judge: judge.spec,
    }),
    answer,
    telemetry,
    store: store === undefined ? undefined : checkStore(store),
    setup: {
      apiKey,
      transport: transport(fetch),
      credentials: credentials && (async () => credential(await credentials())),
      onPermission: callback(handler, verdict),
      asksLater: onPermission === 'later',
      system: callback(instruct && ((_, context) => instruct(context)), (text) =>
        check('system()', text, 'string'),
      ),
      judge: callback(judge.model, answers),
      facts: callback(judge.facts, (facts) => check('facts', facts as string, 'string')),
      parseAnswer: answer?.parse,
      router: callback(router, (route) => stringify(route ?? {})),
      turnStarted: undefined as ((json: string) => Promise<void>) | undefined,
      hook: (name: keyof Hooks) => callback(hooks[name]?.bind(hooks), HOOKS[name]),
      tool: (name: string) => bound.find(([candidate]) => candidate === name)?.[1],
    },
  };
}

/** Takes the functions out. `model` leaves a name in its place, so that core knows that a judge is set. */
function splitJudge(judge: ChatOptions['judge']) {
  const options = typeof judge === 'function' ? { model: judge } : judge;
  const model = typeof options?.model === 'function' ? options.model : undefined;
  const facts = typeof options?.facts === 'function' ? options.facts : undefined;
  const functions = { ...(model && { model: 'custom' }), ...(facts && { facts: undefined }) };
  const spec = options && (model || facts) ? { ...flatten(options), ...functions } : options;
  return { spec, model, facts };
}

const isPlain = (value: object) => Object.getPrototypeOf(value) === Object.prototype;

function specJson(spec: object): string {
  try {
    // `JSON.stringify` would drop these without a word, a misspelt handler among them.
    return stringify(spec, 'options', (key, value) => {
      const isLost = typeof value === 'function' || typeof value === 'symbol';
      if (isLost) throw new Error(`\`${key}\` is misspelt, or cannot be a ${typeof value}`);
      const isNumber = typeof value === 'number' || typeof value === 'bigint';
      if (isNumber && !Number.isFinite(value))
        throw new Error(`\`${key}\` must be a finite number`);
      if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
      // A `Map` or a promise would become `{}`, as if it held no rules.
      if (typeOf(value) !== 'object')
        throw new Error(`\`${key}\` must be plain data, not of type ${typeOf(value)}`);
      return isPlain(value) ? value : flatten(value);
    });
  } catch (cause) {
    throw new TurnkeepError('config', `invalid options: ${describe(cause)}`, { cause });
  }
}

/** A function as `src/callback.rs` calls it. `encode` checks its answer. */
function callback(
  handler: ((argument: never, context: CallbackContext) => unknown) | undefined,
  encode: (answer: unknown) => unknown,
) {
  if (!handler) return undefined;
  return async (json: string, signal: AbortSignal) =>
    encode(await handler(JSON.parse(json) as never, { signal }));
}

function verdict(answer: unknown): 'allow' | { refuse: string } {
  const refuse = refusalOf(answer, 'the handler must return');
  return refuse === undefined ? 'allow' : { refuse: check('refuse', refuse, 'string') };
}

function answers(answer: unknown): string {
  if (typeOf(answer) === 'object') return stringify(answer);
  throw new Error(`it must return an object of answers by id, not ${typeOf(answer)}`);
}

function nothing(): void {}

function credential(answer: unknown): { apiKey: string } | { bearer: string } {
  const { apiKey, bearer } = Object(answer);
  if (typeof apiKey === 'string') return { apiKey };
  if (typeof bearer === 'string') return { bearer };
  throw new Error('`credentials` must return { apiKey } or { bearer }');
}
