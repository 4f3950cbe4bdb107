// An MCP server on the official SDK, with a tool for each thing that a real one may do.
// It speaks stdio; with the argument `http` it prints a loopback URL and wants a bearer token.

import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';

const require = createRequire(`${process.env.TURNKEEP_PEERS}/`);
const sdk = (path) => require(`@modelcontextprotocol/sdk/${path}.js`);
const { CallToolRequestSchema, ListToolsRequestSchema } = sdk('types');

const text = (text) => ({ content: [{ type: 'text', text }] });
const cancel = Promise.withResolvers();

const tools = {
  echo: ({ say, times = 1, cut }) => text(say?.repeat(times).slice(0, cut)),
  'get weather': () => ({ ...text('{"degrees":21}'), structuredContent: { degrees: 21 } }),
  report: () => ({ ...text('Two rows.'), structuredContent: { rows: [1, 2] } }),
  picture: () => ({ content: [{ type: 'image', mimeType: 'image/png', data: 'iVBORw==' }] }),
  fail({ quote }) {
    if (quote) throw new Error(`${process.env[quote]} is wrong`);
    return { ...text('No such table.'), isError: true };
  },
  about: () => ({ content: [], structuredContent: { cwd: process.cwd(), env: process.env } }),
  async wait(_, { _meta: { progressToken }, sendNotification, signal }) {
    signal.addEventListener('abort', cancel.resolve);
    await sendNotification({ method: 'notifications/progress', params: { progressToken, progress: 1, total: 2 } });
    await new Promise(() => {});
  },
  cancelled: () => cancel.promise.then(() => text('It was cancelled.')),
  die() {
    console.error('out of cheese');
    process.exit(3);
  },
};

function serve(transport) {
  const server = new (sdk('server/index').Server)({ name: 'lab', version: '1' }, { capabilities: { tools: {} } });
  server.setRequestHandler(CallToolRequestSchema, ({ params }, extra) => tools[params.name](params.arguments, extra));
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) => {
    const [names, start] = [Object.keys(tools), Number(params?.cursor ?? 0)];
    const describe = (name) => ({ name, inputSchema: { type: 'object' }, annotations: { readOnlyHint: true } });
    const nextCursor = start + 4 < names.length ? String(start + 4) : undefined;
    return { tools: names.slice(start, start + 4).map(describe), nextCursor };
  });
  return server.connect(transport);
}

if (process.argv[2] === 'http') {
  const { StreamableHTTPServerTransport } = sdk('server/streamableHttp');
  let transport;
  const start = () => serve((transport = new StreamableHTTPServerTransport({ sessionIdGenerator: randomUUID })));
  await start();
  const http = createServer((request, response) => {
    const { authorization } = request.headers;
    const [path, location] = request.url.split('?to=');
    if (location) response.writeHead(307, { location }).end();
    else if (path.endsWith('/restart')) start().then(() => response.end());
    else if (authorization === 'Bearer open-sesame') transport.handleRequest(request, response);
    else response.writeHead(401).end(`${authorization} is wrong for ${request.url}`);
  });
  http.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${http.address().port}/mcp`));
} else {
  console.log('A log line where it does not belong.');
  // Like many real ones, it outlives its stdin.
  setInterval(() => {}, 60_000);
  await serve(new (sdk('server/stdio').StdioServerTransport)());
}
