import { check } from './check.js';
import { describe, TurnkeepError } from './error.js';
import { flatten } from './flatten.js';
import type { RawToolContext } from './generated/binding.js';
import { stringify } from './json.js';
import { parser } from './schemas/parser.js';
import type { Tool } from './tool.js';
import { withContext } from './tool-context.js';

/** Runs a call that nothing traces. */
const plainly = (_id: string, run: () => Promise<string>) => run();

/** @internal Splits a tool into the data of core's `ToolSpec` and the functions that the binding calls. */
export function bindTool(name: string, tool: Tool) {
  check(`tools.${name}`, tool, 'object', 'config');
  if ('command' in tool) {
    const message = `\`tools.${name}.command\` is for agent files only; give the tool a \`run\` function`;
    throw new TurnkeepError('config', message);
  }
  const { run, describe: title, askByDefault = false, parameters, ...spec } = fieldsOf(tool);
  check(`tools.${name}.run`, run, 'function', 'config');
  if (title !== undefined) check(`tools.${name}.describe`, title, 'function', 'config');
  const { jsonSchema, parse, take, lend } = parser(
    `tools.${name}.parameters`,
    'arguments',
    parameters,
  );
  return {
    spec: { ...spec, parameters: jsonSchema },
    parse,
    asksByDefault: check(`tools.${name}.askByDefault`, askByDefault, 'boolean', 'config'),
    describe:
      title &&
      (async (json: string) =>
        check('describe()', await lend(json, (args) => title.call(tool, args as never)), 'string')),
    // Core has just checked consent for the last time, so nothing may be awaited before the tool.
    run: (json: string, signal: AbortSignal, raw: RawToolContext, around = plainly) =>
      withContext(raw, signal, (context) =>
        around(context.callId, async () => output(await tool.run(take(json) as never, context))),
      ),
  };
}

/** @internal A tool as a plain object. A guard that is written as a method stays, to be refused. */
export function fieldsOf(tool: Tool): Tool {
  return flatten(tool, ['run', 'describe', 'when', 'rule', 'approver', 'once']);
}

/** The tool did its work, so an output that cannot be kept must not read as a failure. */
function output(value: unknown): string {
  try {
    return stringify(value, 'output');
  } catch (error) {
    return stringify(`The tool ran, but its output was dropped: ${describe(error)}`);
  }
}
