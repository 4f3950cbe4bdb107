// An MCP server with no SDK, whose tool `say` answers with the very text that it is given.
// Its argument is `stdio`, `json` or `sse`. The last two print a loopback URL.

import { createServer } from 'node:http';
import { createInterface } from 'node:readline';

const tools = [
  { name: 'say', description: 7, annotations: { readOnlyHint: 'yes' } },
  { description: 'It has no name.' },
  { name: 'forget', inputSchema: null },
  { name: 'count', inputSchema: { type: 'object' } },
  { name: 'count' },
];
let [isKnown, calls] = [false, 0];

function answer({ id, method, params }) {
  const reply = (outcome) => JSON.stringify({ jsonrpc: '2.0', id, ...outcome });
  if (id === undefined) return;
  if (method === 'initialize') {
    isKnown = true;
    const serverInfo = { name: 'odd', version: '1' };
    return reply({ result: { protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo } });
  }
  if (!isKnown) return reply({ error: { code: -32000, message: 'Unknown session' } });
  if (method === 'tools/list') return reply({ result: { tools, nextCursor: null } });
  calls++;
  isKnown = params.name !== 'forget';
  const counted = reply({ result: { content: [{ type: 'text', text: `call ${calls}` }] } });
  return params.arguments.text?.replace('$ID', id) ?? counted;
}

if (process.argv[2] === 'stdio') {
  for await (const line of createInterface(process.stdin)) console.log(answer(JSON.parse(line)) ?? '{"level":"info"}');
} else {
  const http = createServer(async (request, response) => {
    if (request.url === '/mcp') return response.writeHead(301, { location: '/mcp/' }).end();
    if (request.method !== 'POST') return response.writeHead(405).end();
    const text = answer(JSON.parse(Buffer.concat(await request.toArray())));
    response.setHeader('mcp-session-id', 'one');
    if (text === undefined) response.writeHead(202).end();
    else if (/^\d{3} /.test(text)) response.writeHead(parseInt(text)).end(text.slice(4));
    else if (process.argv[2] === 'json') response.writeHead(200, { 'content-type': 'application/json' }).end(text);
    // The stream stays open, so only the event can end the call.
    else response.writeHead(200, { 'content-type': 'text/event-stream' }).write(`data: ${text}\n\n`);
  });
  http.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${http.address().port}/mcp`));
}
