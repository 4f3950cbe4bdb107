import { check } from './check.js';
import { describe, TurnkeepError } from './error.js';
import type { RawToolContext } from './generated/binding.js';
import { stringify } from './json.js';
import type { StandardJsonSchema, StandardSchema } from './standard-schema.js';
import type { Tool } from './tool.js';
import { withContext } from './tool-context.js';

type Standard = StandardSchema['~standard'] & Partial<StandardJsonSchema['~standard']>;

/** As many as one reply may have. */
const REMEMBERED_CALLS = 1_000;

/** @internal Splits a tool into the data of core's `ToolSpec` and the functions that the binding calls. */
export function bindTool(name: string, tool: Tool) {
  check(`tools.${name}`, tool, 'object', 'config');
  if ('command' in tool) {
    const message = `\`tools.${name}.command\` is for agent files only; give the tool a \`run\` function`;
    throw new TurnkeepError('config', message);
  }
  const { run, parameters, ...spec } = tool;
  check(`tools.${name}.run`, run, 'function', 'config');
  const standard = (parameters as { '~standard'?: Standard } | undefined)?.['~standard'];
  const parser = standard && rememberingParser(standard);
  return {
    spec: { ...spec, parameters: standard ? jsonSchema(name, standard) : parameters },
    validate: parser?.validate,
    // Core has just checked consent for the last time, so nothing may be awaited before the tool.
    run: (json: string, signal: AbortSignal, raw: RawToolContext) =>
      withContext(raw, signal, async (context) =>
        output(await tool.run(parser ? parser.parsed(json) : JSON.parse(json), context)),
      ),
  };
}

/** Keeps what an async schema made of the latest calls' arguments, for when they start. */
function rememberingParser(standard: Standard) {
  const latest: { json: string; value: unknown }[] = [];
  return {
    async validate(json: string): Promise<void> {
      const value = await validate(standard, json);
      if (latest.unshift({ json, value }) > REMEMBERED_CALLS) latest.pop();
    },
    // Each value is given out once, since a tool may change it.
    parsed(json: string): unknown {
      const index = latest.findIndex((call) => call.json === json);
      if (index >= 0) return latest.splice(index, 1)[0]?.value;
      throw new Error('too many calls at once, so this one did not run; make it again');
    },
  };
}

function jsonSchema(name: string, standard: Standard): unknown {
  try {
    if (!standard.jsonSchema) throw new Error(`${standard.vendor} does not offer one`);
    // The model writes the schema's input.
    return standard.jsonSchema.input({ target: 'draft-2020-12' });
  } catch (cause) {
    const message = `\`tools.${name}.parameters\` gives no JSON Schema: ${describe(cause)}`;
    throw new TurnkeepError('config', message, { cause });
  }
}

async function validate(standard: Standard, json: string): Promise<unknown> {
  const result = await standard.validate(JSON.parse(json));
  if (!result.issues) return result.value;
  const problems = result.issues.map(({ path = [], message }) => {
    const keys = path.map((part) => String(typeof part === 'object' ? part.key : part));
    return `${['arguments', ...keys].join('.')}: ${message}`;
  });
  throw new Error(problems.join('; '));
}

/** The tool did its work, so an output that cannot be kept must not read as a failure. */
function output(value: unknown): string {
  try {
    return stringify(value, 'output');
  } catch (error) {
    return stringify(`The tool ran, but its output was dropped: ${describe(error)}`);
  }
}
