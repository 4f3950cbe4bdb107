// A server's result as the model gets it, in the words of the native library.

import type { ToolContext } from '../tool.js';

interface Result {
  content?: Block[];
  structuredContent?: unknown;
  isError?: boolean;
}

type Block =
  | { type: 'text'; text: string }
  | { type: 'image' | 'audio'; mimeType: string; data: string }
  | { type: 'resource_link'; name: string; uri: string }
  | {
      type: 'resource';
      resource: { uri: string; text?: string; mimeType?: string; blob?: string };
    };

/** @internal Gives the tool's output, or throws if the server marks the result as an error. */
export function readOutput(result: Result, context: ToolContext): unknown {
  let hasMedia = false;
  function attach(mimeType = '', data = ''): string {
    hasMedia = true;
    if (!data || !mimeType.includes('/')) return '[Media with no data or no type was left out.]';
    context.attach({ mimeType, data });
    return `[Attached: ${mimeType}]`;
  }
  function read(block: Block): string {
    switch (block.type) {
      case 'text':
        return block.text;
      case 'image':
      case 'audio':
        return attach(block.mimeType, block.data);
      case 'resource_link':
        return `[${block.name}](${block.uri})`;
      case 'resource': {
        const { uri, text, mimeType, blob } = block.resource;
        return text === undefined ? `${uri}: ${attach(mimeType, blob)}` : `${uri}:\n${text}`;
      }
      default:
        return '[Content of an unknown kind was left out.]';
    }
  }

  const text = (result.content ?? []).map(read).join('\n');
  // Beside media, structured content repeats its base64, which would flood the context.
  const output = merge(text, hasMedia ? undefined : result.structuredContent);
  if (!result.isError) return output;
  throw new Error(
    typeof output === 'string' ? output || 'The tool failed.' : JSON.stringify(output),
  );
}

/** Most servers say the same thing in both forms, and the model need not read it twice. */
function merge(text: string, data: unknown): unknown {
  if (data === undefined || data === null) return text;
  const isRepeated = text === '' || Object.values(data).includes(text) || isJsonOf(text, data);
  return isRepeated ? data : { text, data };
}

function isJsonOf(text: string, data: unknown): boolean {
  try {
    return JSON.stringify(JSON.parse(text)) === JSON.stringify(data);
  } catch {
    return false;
  }
}
