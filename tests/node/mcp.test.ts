// `turnkeep/mcp`, through both versions of the official client.

import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Client } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { Client as FirstClient } from '@modelcontextprotocol/sdk/client/index.js';
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import * as types from '@modelcontextprotocol/sdk/types.js';
import { type ChatOptions, confirmed, openChat } from 'turnkeep';
import { mcpTools } from 'turnkeep/mcp';
import { scriptedJudge, scriptedModel } from 'turnkeep/testing';
import { z } from 'zod';
import { collect, deferred, expect, failure, PNG, results, test } from './fixtures.js';

const INFO = { name: 'test', version: '1' };
const offer = (name: string, rest = {}) => ({
  name,
  inputSchema: { type: 'object' as const },
  ...rest,
});

/** A chat whose model makes this call, and the turn in which it does. */
async function calling(name: string, args: object, options: ChatOptions) {
  const chat = await openChat({
    ...scriptedModel([{ calls: [{ name, args }] }, 'OK']),
    ...options,
  });
  return { chat, turn: chat.send('Go') };
}

async function outcome(name: string, args: object, options: ChatOptions) {
  return (await results((await calling(name, args, options)).turn))[0];
}

for (const [version, Official] of [
  ['1', FirstClient],
  ['2', Client],
] as const) {
  test.describe(`version ${version} of the SDK`, () => {
    type Handler = Parameters<
      typeof Server.prototype.setRequestHandler<typeof types.CallToolRequestSchema>
    >[1];

    /** A client of a server that lists one page of tools at a time, and runs them all with `run`. */
    async function connect(pages: types.Tool[][], run: Handler = () => ({ content: [] })) {
      const server = new Server(INFO, { capabilities: { tools: {} } });
      server.setRequestHandler(types.ListToolsRequestSchema, ({ params }) => {
        const page = Number(params?.cursor ?? 0);
        const tools = pages[page];
        if (!tools) throw new Error('the list is lost');
        return { tools, nextCursor: page + 1 < pages.length ? `${page + 1}` : undefined };
      });
      server.setRequestHandler(types.CallToolRequestSchema, run);
      const [client, [near, far]] = [new Official(INFO), InMemoryTransport.createLinkedPair()];
      await Promise.all([server.connect(far), client.connect(near)]);
      return client;
    }

    /** The options of a chat that may call `a_tool`. */
    async function allowing(run: Handler) {
      const client = await connect([[offer('tool')]], run);
      return {
        client,
        options: { tools: await mcpTools({ a: client }), onPermission: () => true },
      };
    }

    test('all pages are read, and names that clash stay apart', async () => {
      const echo: Handler = ({ params }) => ({ content: [{ type: 'text', text: params.name }] });
      const tools = await mcpTools({
        a: await connect(
          [[offer('b c')], [offer('b_c'), offer('é😀')], [offer('x'.repeat(200))]],
          echo,
        ),
        a_b: await connect([[offer('c')]], echo),
        '1': await connect([[offer('d.e')]], echo),
      });
      const called: Record<string, unknown> = {};
      for (const name of Object.keys(tools)) {
        called[name] = (await outcome(name, {}, { tools, onPermission: () => true }))?.[1];
      }
      expect(called).toEqual({
        a_b_c_2: 'b c',
        a_b_c: 'b_c',
        a___: 'é😀',
        [`a_${'x'.repeat(126)}`]: 'x'.repeat(200),
        a_b_c_3: 'c',
        '_1_d.e': 'd.e',
      });
    });

    test('a person is asked, unless a rule or a guard says otherwise', async () => {
      const client = await connect([[offer('tool', { annotations: { readOnlyHint: true } })]]);
      const tools = await mcpTools({ a: client });
      const status = async (options: ChatOptions) =>
        (await outcome('a_tool', {}, { tools, ...options }))?.[0];
      const judge = scriptedJudge(() => true);
      expect(await status({})).toBe('refused');
      expect(await status({ onPermission: () => false })).toBe('refused');
      expect(await status({ onPermission: () => true })).toBe('ok');
      expect(await status({ rules: { 'a_*': 'allow' } })).toBe('ok');
      expect(await status({ rules: { 'a_*': 'deny' }, onPermission: () => true })).toBe('refused');
      expect(await status({ rules: { a_tool: { when: confirmed() } }, judge })).toBe('ok');
    });

    test('a schema is enforced, and a tool with an invalid one is left out', async () => {
      const schema = (text: object) => ({ inputSchema: { type: 'object', properties: { text } } });
      const offers = [
        offer('bad', schema({ pattern: '(' })),
        offer('good', schema({ maxLength: 1 })),
      ];
      const tools = await mcpTools({ a: await connect([offers]) });
      expect(Object.keys(tools)).toEqual(['a_good']);
      const result = await outcome('a_good', { text: 'long' }, { tools, onPermission: () => true });
      expect(result).toEqual(['error', expect.stringContaining('arguments.text')]);
    });

    test('each kind of result reaches the model', async () => {
      const text = (text: string) => ({ type: 'text', text });
      const image = { type: 'image', mimeType: 'image/png', data: PNG };
      const resource = (rest: object) => ({ type: 'resource', resource: { uri: 'a:b', ...rest } });
      const cases: [object, string, unknown, number?][] = [
        [{ content: [text('A'), text('B')] }, 'ok', 'A\nB'],
        [{ content: [text('{ "n": 1 }')], structuredContent: { n: 1 } }, 'ok', { n: 1 }],
        [
          { content: [text('One')], structuredContent: { n: 1 } },
          'ok',
          { text: 'One', data: { n: 1 } },
        ],
        [{ content: [image], structuredContent: image }, 'ok', '[Attached: image/png]', 1],
        [{ content: [{ ...image, data: '' }] }, 'ok', expect.stringContaining('left out')],
        [{ content: [resource({ text: 'A' })] }, 'ok', 'a:b:\nA'],
        [
          { content: [resource({ mimeType: 'image/png', blob: PNG })] },
          'ok',
          'a:b: [Attached: image/png]',
          1,
        ],
        [{ content: [{ type: 'resource_link', name: 'B', uri: 'a:b' }] }, 'ok', '[B](a:b)'],
        [{ content: [text('No seats')], isError: true }, 'error', 'No seats'],
        [{ content: [], isError: true }, 'error', 'The tool failed.'],
        [new Error('It broke'), 'error', expect.stringContaining('It broke')],
      ];
      for (const [result, status, output, media = 0] of cases) {
        const { options } = await allowing(async () =>
          result instanceof Error ? Promise.reject(result) : result,
        );
        const { chat, turn } = await calling('a_tool', {}, options);
        expect(await results(turn)).toEqual([[status, output]]);
        expect(chat.transcript()[1]?.toolCalls[0]?.media).toHaveLength(media);
      }
    });

    test('progress is passed on, and a cancel reaches the server', async () => {
      const [cancelled, cancel] = deferred();
      const { options } = await allowing(async ({ params }, { signal, sendNotification }) => {
        signal.addEventListener('abort', () => cancel());
        const progress = {
          progressToken: params._meta?.progressToken ?? '',
          progress: 1,
          total: 4,
        };
        await sendNotification({ method: 'notifications/progress', params: progress });
        return new Promise(() => {});
      });
      const { turn } = await calling('a_tool', {}, options);
      for await (const step of turn) if (step.type === 'tool_update') turn.cancel();
      await cancelled;
      expect(await collect(turn)).toContainEqual(expect.objectContaining({ progress: '1 of 4' }));
      expect((await results(turn))[0]?.[0]).toBe('cancelled');
    });

    test('a connection that ends fails the call, and the turn goes on', async () => {
      const { client, options } = await allowing(() => new Promise(() => client.close()));
      const { turn } = await calling('a_tool', {}, options);
      expect(await results(turn)).toEqual([['error', expect.stringContaining('closed')]]);
      expect((await turn.result).text).toBe('OK');
    });

    test('a list that fails names its server', async () => {
      const listing = mcpTools({ shop: await connect([]) });
      await expect(listing).rejects.toEqual(failure('protocol', '`shop` did not list its tools'));
    });

    test('the real filesystem server writes only on a yes', async () => {
      const { TURNKEEP_PEERS = '', TURNKEEP_PEERS_NODE = process.execPath } = process.env;
      test.skip(!TURNKEEP_PEERS, 'TURNKEEP_PEERS is not set');
      const folder = test.info().outputPath('files');
      const [path, picture] = [join(folder, 'a.txt'), join(folder, 'a.png')];
      await mkdir(folder, { recursive: true });
      await writeFile(picture, PNG, 'base64');
      const program = join(
        TURNKEEP_PEERS,
        'node_modules/@modelcontextprotocol/server-filesystem/dist/index.js',
      );
      const client = new Official(INFO);
      const server = {
        command: TURNKEEP_PEERS_NODE,
        args: [program, folder],
        stderr: 'ignore' as const,
      };
      await client.connect(new StdioClientTransport(server));
      try {
        const tools = await mcpTools({ files: client });
        expect(Object.keys(tools)).toHaveLength((await client.listTools()).tools.length);
        const options = {
          tools,
          rules: { 'files_read_*': 'allow' },
          onPermission: 'later',
        } as const;

        const { chat, turn } = await calling('files_write_file', { path, content: 'Hi' }, options);
        expect((await turn.result).status).toBe('waiting');
        const read = () => outcome('files_read_text_file', { path }, options);
        expect(await read()).toEqual(['error', expect.stringContaining('ENOENT')]);
        await chat.answer(chat.pending()[0]?.id as string, true).result;
        expect(await readFile(path, 'utf8')).toBe('Hi');
        expect(await read()).toEqual(['ok', { content: 'Hi' }]);

        const seen = await outcome('files_read_media_file', { path: picture }, options);
        expect(seen).toEqual(['ok', '[Attached: image/png]']);
      } finally {
        await client.close();
      }
    });
  });
}

test("the application's own tools keep their types beside MCP tools", async () => {
  const client = {
    listTools: async () => ({ tools: [offer('tool')] }),
    callTool: async () => ({}),
  };
  const chat = await openChat({
    ...scriptedModel([{ calls: [{ name: 'own', args: { n: 1 } }] }, 'OK']),
    tools: {
      ...(await mcpTools({ a: client })),
      own: {
        description: 'Own',
        parameters: z.object({ n: z.int() }),
        run: ({ n }) => n.toFixed(1),
      },
    },
  });
  expect(await results(chat.send('Go'))).toEqual([['ok', '1.0']]);
});

test('a list of tools that never ends is an error', async () => {
  const client = {
    listTools: async () => ({ tools: [], nextCursor: 'more' }),
    callTool: async () => ({}),
  };
  await expect(mcpTools({ a: client })).rejects.toEqual(failure('protocol', 'goes on after'));
});

test('mcpTools takes only an object of named clients', async () => {
  await expect(mcpTools(new Client(INFO) as never)).rejects.toEqual(failure('config', 'name each'));
  await expect(mcpTools({ a: 'server.js' as never })).rejects.toEqual(failure('config', '`a.'));
});
