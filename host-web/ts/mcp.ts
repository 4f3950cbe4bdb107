// The entry `turnkeep/mcp`: the tools of MCP servers, through the official SDK's client.

import { check, typeOf } from './check.js';
import { describe, TurnkeepError } from './error.js';
import { callTool, listTools, type McpClient } from './mcp/client.js';
import { assignNames } from './mcp/names.js';
import { readOutput } from './mcp/output.js';
import { parser } from './schemas/parser.js';
import type { Tool } from './tool.js';

export type { McpClient };

/**
 * The tools of connected clients, by server name, to spread into the `tools` option.
 *
 * A tool is named `{server}_{tool}`, so the rule `{server}_*` covers a server. A person is asked
 * about every call unless a rule or a guard says otherwise. What a server claims of its tools, such
 * as that they only read, has no effect.
 */
export async function mcpTools(clients: Record<string, McpClient>): Promise<Record<string, Tool>> {
  if (typeOf(clients) !== 'object' || typeof clients.listTools === 'function') {
    throw new TurnkeepError('config', 'name each server, as in `mcpTools({ files: client })`');
  }
  const lists = Object.entries(clients).map(async ([server, client]) => {
    check(`${server}.listTools`, client?.listTools, 'function', 'config');
    const offers = await listTools(server, client);
    return offers.map((offer) => ({ client, offer, wish: `${server}_${offer.name}` }));
  });
  const offers = (await Promise.all(lists)).flat();
  const names = assignNames(offers.map(({ wish }) => wish));

  const tools = offers.map(({ client, offer }, place): [string, Tool] => [
    names[place] as string,
    {
      description: offer.description ?? offer.title ?? offer.name,
      parameters: { ...offer.inputSchema, type: 'object' },
      askByDefault: true,
      run: async (args, context) =>
        readOutput(await callTool(client, offer.name, args, context), context),
    },
  ]);
  return Object.fromEntries(tools.filter(isUsable));
}

/** The application cannot mend a server's schema, so a bad one costs only its own tool. */
function isUsable([name, tool]: [string, Tool]): boolean {
  try {
    parser(`${name}.parameters`, 'arguments', tool.parameters);
    return true;
  } catch (error) {
    console.warn(`turnkeep: an MCP tool is left out: ${describe(error)}`);
    return false;
  }
}
