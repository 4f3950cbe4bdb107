// An MCP server on the official SDK that refuses every protocol before 2026-07-28.
// It speaks stdio; with the argument `http` it prints a loopback URL.

import { createServer } from 'node:http';
import { createRequire } from 'node:module';

const require = createRequire(`${process.env.TURNKEEP_PEERS}/`);
const { McpServer, createMcpHandler } = require('@modelcontextprotocol/server');

function server() {
  const server = new McpServer({ name: 'modern', version: '1' });
  server.registerTool('greet', {}, () => ({ content: [{ type: 'text', text: 'Hello.' }] }));
  return server;
}

if (process.argv[2] === 'http') {
  const handler = createMcpHandler(server, { legacy: 'reject' });
  const http = createServer(async (request, response) => {
    const { method, headers } = request;
    const body = method === 'POST' ? Buffer.concat(await request.toArray()) : undefined;
    const answer = await handler.fetch(new Request(`http://${headers.host}/mcp`, { method, headers, body }));
    response.writeHead(answer.status, Object.fromEntries(answer.headers)).end(await answer.text());
  });
  http.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${http.address().port}/mcp`));
} else {
  require('@modelcontextprotocol/server/stdio').serveStdio(server, { legacy: 'reject' });
}
