/*! Includes @cfworker/json-schema by Jeremy Danyow, under the MIT licence. */

import { dereference, type Schema, type SchemaDraft, validate } from '@cfworker/json-schema';
import type { StandardSchema } from './standard-schema.js';

/** Enough for the model to put a call right in one go. */
const SHOWN_PROBLEMS = 5;
const TYPES = ['object', 'array', 'string', 'number', 'integer', 'boolean', 'null'];
const BOUNDS = /^(m(in|ax)(imum|Length|Items|Properties|Contains)|multipleOf)$/;
const LISTS = /^(required|enum|allOf|anyOf|oneOf|prefixItems)$/;

/** @internal Enforces a JSON Schema. It throws for one whose constraints would be passed over. */
export function fromJsonSchema(given: unknown): StandardSchema['~standard'] {
  // A copy, since the library adds fields to the objects that it is given.
  const schema: Schema = JSON.parse(JSON.stringify(given ?? { type: 'object' }), allowNull);
  const draft = (/draft-0([47])/.exec(schema.$schema ?? '')?.[1] ?? '2020-12') as SchemaDraft;
  const parts = dereference(schema);
  for (const part of Object.values(parts)) {
    for (const [keyword, value] of Object.entries(part)) {
      if (isEnforced(keyword, value, draft) && (keyword !== '$ref' || refers(part, parts)))
        continue;
      throw new Error(`\`${keyword}\` cannot be ${JSON.stringify(value)}`);
    }
  }
  return {
    vendor: 'JSON Schema',
    validate(value) {
      const { valid, errors } = validate(value, schema, draft, parts);
      if (valid) return { value };
      // An error that is followed by one from inside it only says that a part has a problem.
      const causes = errors.filter(({ keywordLocation: place }, index) => {
        return !errors[index + 1]?.keywordLocation.startsWith(`${place}/`);
      });
      const issues = causes.slice(0, SHOWN_PROBLEMS).map(({ instanceLocation, error }) => ({
        path: instanceLocation.split('/').slice(1).map(decodeURI),
        message: error,
      }));
      return { issues };
    },
  };
}

/** Gemini's schemas, like OpenAPI's, say `nullable: true`, which JSON Schema does not know. */
function allowNull(_: string, part: Schema | null): unknown {
  if (part?.nullable !== true) return part;
  if (typeof part.type === 'string') part.type = [part.type, 'null'];
  if (Array.isArray(part.enum)) part.enum.push(null);
  return part;
}

function isEnforced(keyword: string, value: unknown, draft: SchemaDraft): boolean {
  if (keyword === 'type') return [value].flat().every((name) => TYPES.includes(name as string));
  if (keyword === 'pattern') return Boolean(new RegExp(value as string, 'u'));
  if (keyword === 'patternProperties') {
    return Object.keys(Object(value)).every((pattern) => isEnforced('pattern', pattern, draft));
  }
  if (/^exclusiveM..imum$/.test(keyword))
    return typeof value === (draft === '4' ? 'boolean' : 'number');
  if (BOUNDS.test(keyword)) return typeof value === 'number';
  return LISTS.test(keyword) ? Array.isArray(value) : keyword !== '$dynamicRef';
}

function refers(part: Schema | boolean, parts: Record<string, unknown>): boolean {
  return String((part as Schema).__absolute_ref__) in parts;
}
