// What the built-in stores have in common.

import { TurnkeepError } from '../error.js';

export function inUse(id: string): TurnkeepError {
  return new TurnkeepError(
    'in_use',
    `conversation \`${id}\` is open elsewhere; close it there first`,
  );
}

export function conflict(id: string): TurnkeepError {
  return new TurnkeepError(
    'conflict',
    `conversation \`${id}\` was changed elsewhere; open it again`,
  );
}

export function concat(chunks: Uint8Array[]): Uint8Array<ArrayBuffer> {
  const bytes = new Uint8Array(chunks.reduce((length, chunk) => length + chunk.length, 0));
  let offset = 0;
  for (const chunk of chunks) {
    bytes.set(chunk, offset);
    offset += chunk.length;
  }
  return bytes;
}
