import { stringify } from '../json.js';

/**
 * @internal A parsed value as the judge, the person and the log see it. It throws where JSON would
 * hide what the tool gets, since two different calls would then look the same.
 */
export function jsonForm(value: unknown): string {
  return stringify(value, 'arguments', function (this: Record<string, unknown>, key, part) {
    if (typeof part === 'bigint' || part instanceof RegExp) return String(part);
    // In one order, so that two calls with the same members look the same.
    if (part instanceof Set || part instanceof Map)
      return [...part].sort((a, b) => (stringify(a) < stringify(b) ? -1 : 1));
    const isInvalidDate = part === null && this[key] instanceof Date;
    if (!isLost(part) && !isInvalidDate) return part;
    throw new Error(
      `the schema makes \`${key}\` a value that has no JSON form, so nobody can check it`,
    );
  });
}

function isLost(part: unknown): boolean {
  if (typeof part === 'number') return !Number.isFinite(part);
  if (typeof part !== 'object') return typeof part === 'function' || typeof part === 'symbol';
  if (part === null || Array.isArray(part)) return false;
  // An instance of a class that keeps its fields private.
  const prototype = Object.getPrototypeOf(part);
  return Object.keys(part).length === 0 && Boolean(prototype && Object.getPrototypeOf(prototype));
}
