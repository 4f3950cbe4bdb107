// From an id to the stem of its file names, and back, exactly as the native store does it.

import { check } from '../../check.js';
import { TurnkeepError } from '../../error.js';

/** File systems allow 255 bytes, and the extension needs some. */
const MAX_STEM_BYTES = 240;
const WINDOWS_DEVICE = /^(con|prn|aux|nul|com\d|lpt\d)$/;

/** Escapes all but `a-z`, `0-9`, `-` and `_`, so that a stem cannot leave the folder. */
export function encode(id: string): string {
  if (/^\p{White_Space}*$/u.test(check('id', id, 'string'))) {
    throw new TurnkeepError('invalid_input', "the conversation's name is empty; give it one");
  }
  const stem = Array.from(new TextEncoder().encode(id), (byte, index) => {
    const letter = String.fromCharCode(byte);
    const isPlain = /[a-z0-9_-]/.test(letter) && !(index === 0 && WINDOWS_DEVICE.test(id));
    return isPlain ? letter : `%${byte.toString(16).toUpperCase().padStart(2, '0')}`;
  }).join('');
  if (stem.length <= MAX_STEM_BYTES) return stem;
  throw new TurnkeepError(
    'invalid_input',
    `the conversation's name is too long: as a file name it takes ${stem.length} bytes, ` +
      `and the limit is ${MAX_STEM_BYTES}; choose a shorter one`,
  );
}

/** The id that has this stem, or `undefined` for a file that is not ours. */
export function decode(stem: string): string | undefined {
  try {
    const id = decodeURIComponent(stem);
    return encode(id) === stem ? id : undefined;
  } catch {
    return undefined;
  }
}
