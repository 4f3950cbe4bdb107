// A conversation is named by its user and its id, since clients choose ids.

import { check } from '../check.js';
import { TurnkeepError } from '../error.js';

const MAX_BYTES = 200;

/** Names one conversation. */
export interface Address {
  /** The conversation's id. */
  id: string;
  /** Whom it belongs to. */
  user: string;
}

/** @internal */
export function encode(name: 'id' | 'user', value: unknown): string {
  const text = check(name, value, 'string');
  const bytes = new TextEncoder().encode(text).length;
  if (bytes === 0 || bytes > MAX_BYTES || /\p{Surrogate}/u.test(text)) {
    throw new TurnkeepError('invalid_input', `\`${name}\` must be text of 1 to ${MAX_BYTES} bytes`);
  }
  return encodeURIComponent(text);
}

/** @internal */
export function keyOf({ id, user }: Address): string {
  return `${encode('user', user)}/${encode('id', id)}`;
}

/** @internal A conversation that no server began has no user. */
export function addressOf(key: string): Address {
  const slash = key.indexOf('/');
  const [user, id] = [key.slice(0, Math.max(slash, 0)), key.slice(slash + 1)];
  try {
    return { id: decodeURIComponent(id), user: decodeURIComponent(user) };
  } catch {
    return { id, user };
  }
}
