// The two calls that are made of the SDK's client.

import { describe, TurnkeepError } from '../error.js';
import type { ToolContext } from '../tool.js';

const MAX_PAGES = 1_000;
/** Turns off the SDK's timeout of a minute, so that the tool's own `timeoutMs` decides. */
const NO_TIMEOUT = 2 ** 31 - 1;

/** A connected `Client` of `@modelcontextprotocol/client` or `@modelcontextprotocol/sdk`. */
export interface McpClient {
  /** Lists tools, from a page on. */
  listTools(page?: {
    cursor: string;
  }): Promise<{ tools: Offer[]; nextCursor?: string | undefined }>;
  /** Calls one. */
  callTool(call: { name: string; arguments: Record<string, unknown> }): Promise<object>;
}

interface Offer {
  name: string;
  title?: string | undefined;
  description?: string | undefined;
  inputSchema: object;
}

interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

/** @internal */
export async function listTools(server: string, client: McpClient): Promise<Offer[]> {
  const pages: Offer[][] = [];
  try {
    for (let cursor: string | undefined; pages.length < MAX_PAGES; ) {
      const page = await client.listTools(cursor ? { cursor } : undefined);
      pages.push(page.tools);
      cursor = page.nextCursor;
      if (!cursor) return pages.flat();
    }
    throw new Error(`the list goes on after ${MAX_PAGES} pages`);
  } catch (cause) {
    const message = `MCP server \`${server}\` did not list its tools: ${describe(cause)}`;
    throw new TurnkeepError('protocol', message, { cause });
  }
}

/** @internal */
export function callTool(
  client: McpClient,
  name: string,
  args: Record<string, unknown>,
  context: ToolContext,
): Promise<object> {
  const options = {
    signal: context.signal,
    timeout: NO_TIMEOUT,
    onprogress: ({ progress, total, message }: Progress) =>
      context.progress(
        message ?? (total === undefined ? `${progress}` : `${progress} of ${total}`),
      ),
  };
  // Version 1 of the SDK, which has no `getProtocolEra`, takes a schema before the options.
  const rest = 'getProtocolEra' in client ? [options] : [undefined, options];
  return Reflect.apply(client.callTool, client, [{ name, arguments: args }, ...rest]);
}
