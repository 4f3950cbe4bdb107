import { confirmed, type DecisionRequest, openChat } from 'turnkeep';
import { z } from 'zod';
import { call, collect, containing, expect, failure, results, test } from './fixtures.js';

const done = { text: 'Done' };

test('the judge, the person, the hooks and the log see what the tool gets', async ({
  mock,
  open,
}) => {
  const raw = { table: ' users ', at: '2027-01-01T00:00:00Z', tags: ['a', 'a'], dryRun: true };
  await mock.reply(call('drop', raw), call('drop', { ...raw, cascade: true }), done);
  const seen: unknown[] = [];
  const chat = await open({
    judge({ questions }: DecisionRequest) {
      seen.push(
        JSON.parse(/\): (.*)/.exec(`${questions['confirmed:drop']?.instructions}`)?.[1] ?? ''),
      );
      return { 'confirmed:drop': { probability: 0.99 } };
    },
    onPermission: ({ args }) => Boolean(seen.push(args)),
    hooks: { beforeTool: ({ args }) => Boolean(seen.push(args)) },
    tools: {
      drop: {
        description: 'Drop a table',
        parameters: z.object({
          table: z.string().trim(),
          at: z.string().transform((text) => new Date(text)),
          tags: z.array(z.string()).transform((tags) => new Set(tags)),
          cascade: z.boolean().default(true),
        }),
        when: confirmed(),
        rule: 'ask',
        run: ({ at, tags }) => [at.getUTCFullYear(), tags.size],
      },
    },
  });

  expect(await results(chat.send('Yes'))).toEqual([
    ['ok', [2027, 1]],
    ['refused', containing('already made')],
  ]);
  const parsed = { table: 'users', at: '2027-01-01T00:00:00.000Z', tags: ['a'], cascade: true };
  expect([...seen, chat.transcript()[1]?.toolCalls[0]?.args]).toEqual(Array(4).fill(parsed));
});

test('a default that differs each time does not make a repeat a new call', async ({
  mock,
  open,
}) => {
  const pay = (tags: string[]) => call('pay', { tags });
  await mock.reply(pay(['a', 'b']), pay(['a', 'b']), done, pay(['a', 'b']), done);
  const keys: string[] = [];
  const chat = await open({
    judge: () => ({ 'confirmed:pay': { probability: 0.99 } }),
    tools: {
      pay: {
        description: 'Pay',
        parameters: z.object({
          tags: z.array(z.string()),
          ref: z.string().default(() => crypto.randomUUID()),
        }),
        when: confirmed(),
        run(_, { idempotencyKey }) {
          keys.push(idempotencyKey);
          throw new Error('socket hang up');
        },
      },
    },
  });
  expect((await results(chat.send('Yes')))[1]).toEqual(['refused', containing('already made')]);
  await chat.send('Yes, try again').result;
  expect(keys).toEqual([keys[0], keys[0]]);
});

test('Zod may coerce a date or a big integer, but not make an invalid date', async ({
  mock,
  open,
}) => {
  const good = { at: '2027-01-01T00:00:00Z', id: '9007199254740993', until: '2028-01-01' };
  await mock.reply(call('plan', good), call('plan', { ...good, until: 'never' }), done);
  const until = z.string().transform((text) => new Date(text));
  const chat = await open({
    tools: {
      plan: {
        description: 'Plan',
        parameters: z.object({ at: z.coerce.date(), id: z.coerce.bigint(), until }),
        run: ({ at, id }) => `${at.getUTCFullYear()} ${id + 2n}`,
      },
    },
  });
  expect(await results(chat.send('Go'))).toEqual([
    ['ok', '2027 9007199254740995'],
    ['error', containing('`until` a value that has no JSON form')],
  ]);
});

test('a value that JavaScript or JSON cannot hold is refused', async ({ mock, open }) => {
  class Hidden {
    readonly #value = 1;
    get value() {
      return this.#value;
    }
  }
  await mock.reply(
    call('any', { id: 2 ** 60 }),
    call('any', { id: 6.02e23 }),
    call('opaque'),
    done,
  );
  const opaque = z.object({}).transform(() => ({ amount: new Hidden() }));
  const chat = await open({
    tools: {
      any: { description: 'Takes anything', run: ({ id }) => id },
      opaque: { description: 'Hides its argument', parameters: opaque, run: () => 'ran' },
    },
  });
  expect(await results(chat.send('Go'))).toEqual([
    ['error', containing('more digits than can be held')],
    ['ok', 6.02e23],
    ['error', containing('`amount` a value that has no JSON form')],
  ]);
});

test('every kind of constraint of a JSON Schema is enforced', async ({ mock, open }) => {
  const $defs = { small: { type: 'integer', maximum: 3 } };
  for (const [x, good, bad] of [
    [{ maximum: 100 }, 100, 50_000],
    [{ exclusiveMinimum: 0 }, 1, 0],
    [{ type: 'string', enum: ['a'], nullable: true }, null, 'b'],
    [{ multipleOf: 0.01 }, 19.99, 19.999],
    [{ maxLength: 2 }, '😀😀', 'abc'],
    [{ pattern: '^(?!x)\\d+$' }, '12', '12; rm'],
    [{ format: 'date' }, '2027-02-28', 'tomorrow'],
    [{ uniqueItems: true }, [1, 2], [1, 1]],
    [{ additionalProperties: false }, {}, { admin: true }],
    [{ oneOf: [{ type: 'null' }, { $ref: '#/$defs/small' }] }, 1, 9],
  ]) {
    await mock.reply(call('bare', { x: good }), call('bare', { x: bad }), done);
    const parameters = Object.freeze({ type: 'object', properties: { x }, $defs });
    const chat = await open({ tools: { bare: { description: 'Bare', parameters, run: () => 1 } } });
    expect(await results(chat.send('Go'))).toEqual([
      ['ok', 1],
      ['error', containing('arguments.x')],
    ]);
  }
});

test('a JSON Schema that cannot be enforced is refused at opening', async ({ open }) => {
  for (const x of [
    { maximum: '100' },
    { type: 'STRING' },
    { pattern: '(' },
    { required: true },
    { $ref: '#/$defs/missing' },
    { $dynamicRef: '#node' },
  ]) {
    const schema = { type: 'object', properties: { x } };
    const tools = { bare: { description: 'Bare', parameters: schema, run() {} } };
    await expect(open({ tools })).rejects.toEqual(
      failure('config', 'parameters` cannot be enforced'),
    );
    await expect(open({ responseSchema: schema })).rejects.toEqual(failure('config', 'enforced'));
  }
});

test("Zod's unions, intersections, named and recursive objects work as parameters", async ({
  mock,
  open,
}) => {
  const list = z.object({ op: z.literal('list') });
  const add = z.object({ op: z.literal('add'), title: z.string() });
  const tree = z.object({
    op: z.string(),
    get children() {
      return z.array(tree).optional();
    },
  });
  for (const parameters of [
    z.discriminatedUnion('op', [add, list]),
    z.union([add, list]),
    z.intersection(list, z.object({ page: z.number().optional() })),
    list.meta({ id: 'Job' }),
    list.nullable(),
    z.record(z.string(), z.string()),
    tree,
  ]) {
    await mock.reply(call('job', { op: 'list' }), call('job', { op: 1 }), done);
    const chat = await open({
      tools: { job: { description: 'Jobs', parameters, run: (it) => it } },
    });
    expect(await results(chat.send('Go'))).toEqual([
      ['ok', { op: 'list' }],
      ['error', containing('Invalid arguments')],
    ]);
    const [{ functionDeclarations }] = JSON.parse((await mock.lastRequest()).body).tools;
    const declared = functionDeclarations[0].parametersJsonSchema;
    expect(declared.type).toBe('object');
    expect(['oneOf', 'anyOf', 'allOf', '$ref'].filter((key) => key in declared)).toEqual([]);
  }
});

test('a response schema types, checks and parses the output, for a chat or one send', async ({
  mock,
}) => {
  const day = z.object({ on: z.iso.date().transform((text) => new Date(text)) });
  const chat = await openChat({ apiKey: 'test-key', baseUrl: mock.url, responseSchema: day });
  await mock.reply({ text: '```json\n{"on":"2027-01-01"}\n```' }, { text: '{"on":"soon"}' });
  const turn = chat.send('When?');
  expect((await turn.result).output?.on.getUTCFullYear()).toBe(2027);
  expect((await collect(turn)).at(-1)).toMatchObject({
    output: { on: '2027-01-01T00:00:00.000Z' },
  });
  const { error } = await chat.send('When?').result;
  expect(error).toEqual({ kind: 'bad_reply', message: containing('answer.on') });

  await mock.reply({ text: '{"dish":"soup"}' }, { text: '{"on":"2027-01-02"}' });
  const responseSchema = z.object({ dish: z.literal('soup'), guests: z.number().default(2) });
  const guests: number | undefined = (await chat.send('What?', { responseSchema }).result).output
    ?.guests;
  expect(guests).toBe(2);
  expect((await mock.lastRequest()).body).toContain('"enum":["soup"]');
  expect((await chat.send('When?').result).output?.on).toEqual(new Date('2027-01-02'));

  expect(() => chat.send('Hi', { responseSchema: { maximum: 'a' } })).toThrow(/cannot be enforced/);
  await chat.close();
});
