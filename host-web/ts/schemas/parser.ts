import { describe, TurnkeepError } from '../error.js';
import type { ErrorKind } from '../generated/types.js';
import { jsonForm } from './json-form.js';
import { fromJsonSchema } from './json-schema.js';
import type { StandardJsonSchema, StandardSchema } from './standard-schema.js';

type Standard = StandardSchema['~standard'] & Partial<StandardJsonSchema['~standard']>;

/** How many parsed values are kept, which is as many calls as one reply may have. */
const REMEMBERED = 1_000;

/** @internal A schema as core uses it, and the way back from core's JSON to the parsed value. */
export interface Parser {
  /** The JSON Schema that the model is given. */
  readonly jsonSchema: unknown;
  /** Resolves to the JSON form of what the schema makes of `json`, and rejects if it does not fit. */
  readonly parse: (json: string) => Promise<string>;
  /** The value that `parse` gave this JSON form for, such as one with a `Date` in it. */
  readonly take: (form: string) => unknown;
  /** Shows that value to `read` and leaves it to be taken. It rejects if `read` changes it. */
  readonly lend: (form: string, read: (value: unknown) => unknown) => Promise<unknown>;
}

interface Kept {
  form: string;
  value: unknown;
  wasLent?: true;
}

/** @internal `place` names the option in errors, and `subject` the value in its problems. */
export function parser(
  place: string,
  subject: string,
  schema: unknown,
  kind: ErrorKind = 'config',
): Parser {
  function attempt<T>(failure: string, work: () => T): T {
    try {
      return work();
    } catch (cause) {
      throw new TurnkeepError(kind, `\`${place}\` ${failure}: ${describe(cause)}`, { cause });
    }
  }
  const own = (schema as { '~standard'?: Standard } | undefined)?.['~standard'];
  const jsonSchema = own ? attempt('gives no JSON Schema', () => inputOf(own)) : schema;
  const standard = own ?? attempt('cannot be enforced', () => fromJsonSchema(schema));
  const latest: Kept[] = [];
  function placeOf(form: string): number {
    // Core may spell a number or an escape in its own way.
    const wanted = JSON.stringify(JSON.parse(form));
    const index = latest.findIndex((parsed) => parsed.form === wanted);
    if (index >= 0) return index;
    throw new TurnkeepError('not_done', 'too many calls at once, so this one did not run');
  }
  return {
    jsonSchema,
    async parse(json) {
      const value = await validate(standard, subject, json);
      const form = jsonForm(value);
      if (own && latest.unshift({ form, value }) > REMEMBERED) latest.pop();
      return form;
    },
    // Each value is given out once, since a tool may change it.
    take: (form) =>
      own ? unchanged(latest.splice(placeOf(form), 1)[0] as Kept) : JSON.parse(form),
    async lend(form, read) {
      if (!own) return read(JSON.parse(form));
      const kept = latest[placeOf(form)] as Kept;
      kept.wasLent = true;
      const answer = await read(kept.value);
      unchanged(kept);
      return answer;
    },
  };
}

/** The tool must get what the person and the judge were shown. */
function unchanged({ form, value, wasLent }: Kept): unknown {
  if (!wasLent || jsonForm(value) === form) return value;
  throw new TurnkeepError('not_done', '`describe` changed the arguments, which it may only read');
}

/** The JSON Schema of the schema's input, since the input is what the model writes. */
function inputOf(standard: Standard): unknown {
  if (!standard.jsonSchema) throw new Error(`${standard.vendor} does not offer one`);
  const libraryOptions = standard.vendor === 'zod' ? { unrepresentable: coercedInput } : {};
  return standard.jsonSchema.input({ target: 'draft-2020-12', libraryOptions });
}

/** Zod gives no input schema for `z.coerce.date()` and `z.coerce.bigint()`, which both read text. */
function coercedInput({
  zodSchema,
}: {
  zodSchema: { def?: { type: string; coerce?: boolean } };
}): unknown {
  if (!zodSchema.def?.coerce) return 'throw';
  return {
    type: 'string',
    ...(zodSchema.def.type === 'date' ? { format: 'date-time' } : { pattern: '^-?\\d+$' }),
  };
}

async function validate(standard: Standard, subject: string, json: string): Promise<unknown> {
  const result = await standard.validate(JSON.parse(json));
  if (!result.issues) return result.value;
  const problems = result.issues.map(({ path = [], message }) => {
    const keys = path.map((part) => String(typeof part === 'object' ? part.key : part));
    return `${[subject, ...keys].join('.')}: ${message}`;
  });
  throw new Error(problems.join('; '));
}
