// The entry `turnkeep/mcp`: the tools of an MCP server, through the official SDK's client.

import { check, checkKeys } from './check.js';
import { TurnkeepError } from './error.js';
import type { JsonValue } from './generated/types.js';
import type { Rule } from './guards.js';
import type { Tool, ToolContext } from './tool.js';

const MAX_PAGES = 100;
/** The tool's own `timeoutMs` decides, so the SDK's minute must not. */
const NO_TIMEOUT = 2 ** 31 - 1;

/** What is needed of a connected `Client` of `@modelcontextprotocol/sdk`. */
export interface McpClient {
  /** Lists one page of tools. */
  listTools(page?: { cursor?: string }): Promise<{
    tools: { name: string; description?: string | undefined; inputSchema: object }[];
    nextCursor?: string | undefined;
  }>;
  /** Calls one. */
  callTool(
    call: { name: string; arguments: Record<string, unknown> },
    schema: undefined,
    options: { signal: AbortSignal; timeout: number },
  ): Promise<Record<string, unknown>>;
}

/** How the server's tools are named and admitted. */
export interface McpOptions {
  /** Put before each name, to keep the tools of two servers apart. */
  prefix?: string;
  /** Who decides whether a call runs. `ask` by default, since you did not write these tools. */
  rule?: Rule;
}

/** The server's tools, to spread into the `tools` option. Their calls pass the same gate as yours. */
export async function mcpTools(
  client: McpClient,
  options: McpOptions = {},
): Promise<Record<string, Tool>> {
  check('client.listTools', client?.listTools, 'function', 'config');
  checkKeys('options', options, ['prefix', 'rule'], 'config');
  const { prefix = '', rule = 'ask' } = options;
  const tools = new Map<string, Tool>();
  let cursor: string | undefined;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const page = await client.listTools(cursor ? { cursor } : undefined);
    for (const { name, description = name, inputSchema } of page.tools) {
      // Every provider takes these characters, and this length.
      const own = `${prefix}${name}`
        .replace(/[^\w-]/g, '_')
        .replace(/^(?=[\d-])/, '_')
        .slice(0, 64);
      if (tools.has(own))
        throw new TurnkeepError('config', `two of the server's tools would be named \`${own}\``);
      const run = async (args: Record<string, JsonValue>, context: ToolContext) => {
        const settings = { signal: context.signal, timeout: NO_TIMEOUT };
        return output(
          await client.callTool({ name, arguments: args }, undefined, settings),
          context,
        );
      };
      tools.set(own, { description, parameters: inputSchema as Tool['parameters'], rule, run });
    }
    cursor = page.nextCursor;
    if (!cursor) return Object.fromEntries(tools);
  }
  throw new TurnkeepError(
    'protocol',
    `the server's list of tools did not end after ${MAX_PAGES} pages`,
  );
}

function output(
  { content, structuredContent, isError }: Record<string, unknown>,
  context: ToolContext,
) {
  const texts = (Array.isArray(content) ? content : []).flatMap((item) => {
    if (item.type !== 'image' && item.type !== 'audio') {
      return (
        item.text ??
        item.resource?.text ??
        JSON.stringify({ ...item, resource: item.resource?.uri })
      );
    }
    try {
      context.attach({ mimeType: item.mimeType, data: item.data });
      return [];
    } catch {
      return `[The tool's ${item.type} could not be read.]`;
    }
  });
  if (isError) throw new Error(texts.join('\n') || 'the tool failed');
  return structuredContent ?? texts.join('\n');
}
