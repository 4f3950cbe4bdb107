import { check, checkKeys, checkLength, typeOf } from './check.js';
import { TurnkeepError } from './error.js';
import type { Media } from './generated/types.js';

const MAX_ATTACHMENT_BYTES = 75_000_000;

/** A text file, image, document, audio or video. The `media` of a step or transcript entry is one too. */
export interface Attachment extends Omit<Media, 'data'> {
  /** The bytes, as they are or as base64, for media that is not at a `uri`. */
  data?: Uint8Array | string;
}

/** A message: text and attachments, in order. */
export type Content = string | Attachment | readonly (string | Attachment)[];

/**
 * Reads a `File` or `Blob` for sending: `chat.send(['What is this?', await attachment(file)])`.
 *
 * Its bytes and name settle its type when it is sent, so the browser's label may be wrong or empty.
 *
 * @param options Replaces the name or the type that the blob has.
 */
export async function attachment(
  blob: Blob,
  options: { mimeType?: string; name?: string } = {},
): Promise<Attachment> {
  if (!isBlob(blob)) throw new TurnkeepError('invalid_input', '`blob` must be a File or a Blob');
  checkKeys('options', options, ['mimeType', 'name']);
  checkLength('blob', blob.size, MAX_ATTACHMENT_BYTES);
  const { mimeType = blob.type, name = (blob as Partial<File>).name } = options;
  return { mimeType, name, data: new Uint8Array(await blob.arrayBuffer()) };
}

/** The message as core's parts. */
export function toParts(content: Content): unknown[] {
  return [content]
    .flat()
    .map((part) => (typeof part === 'string' ? { text: part } : { media: toMedia(part) }));
}

/** The attachment as core's media. */
export function toMedia(media: Attachment): Media {
  if (typeOf(media) !== 'object') {
    const advice = isBlob(media)
      ? 'read it first, with `await attachment(file)`'
      : 'use a string, or { mimeType, data }';
    throw new TurnkeepError('invalid_input', `${typeOf(media)} cannot be sent; ${advice}`);
  }
  checkKeys('attachment', media, ['mimeType', 'data', 'uri', 'name', 'thought']);
  const { data } = media;
  if (data === undefined) return { ...media, data };
  const given = typeof data === 'string' ? data : check('data', data, 'Uint8Array');
  // Raw sound can begin like a byte order mark.
  const sent = (!/^audio\//.test(media.mimeType) && fromUtf16(given)) || given;
  return { ...media, data: typeof sent === 'string' ? sent : base64(sent) };
}

/** Converts UTF-16 that has a byte order mark to UTF-8, so that the wasm needs no decoder. */
function fromUtf16(data: Uint8Array | string): Uint8Array | undefined {
  const bytes = (length?: number) =>
    typeof data === 'string'
      ? Uint8Array.from(atob(data.slice(0, length)), (byte) => byte.charCodeAt(0))
      : data.subarray(0, length);
  try {
    const order = { '255,254': 'utf-16le', '254,255': 'utf-16be' }[bytes(4).slice(0, 2).join()];
    const text = order && new TextDecoder(order, { fatal: true }).decode(bytes());
    return text && !text.includes('\0') ? new TextEncoder().encode(text) : undefined;
  } catch {
    // The data goes to core unchanged, and core says what is wrong with it.
    return undefined;
  }
}

function base64(bytes: Uint8Array): string {
  // As base64, this many bytes fill a whole request.
  checkLength('data', bytes.length, MAX_ATTACHMENT_BYTES);
  // A multiple of 3 bytes, so that the pieces of base64 join, and few enough to pass as arguments.
  const size = 3 << 12;
  let text = '';
  for (let start = 0; start < bytes.length; start += size) {
    text += btoa(Reflect.apply(String.fromCharCode, null, bytes.subarray(start, start + size)));
  }
  return text;
}

function isBlob(value: unknown): boolean {
  return ['Blob', 'File'].includes(typeOf(value));
}
