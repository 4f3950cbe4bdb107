// What `useChat` asks for. Only the last message, its id, the verdicts and `after` are believed.

import { check, optional, turnNumber, typeOf } from '../check.js';
import type { Attachment } from '../content.js';
import { TurnkeepError } from '../error.js';
import type { Verdict } from '../options.js';

type Fields = Record<string, unknown>;

/** @internal */
export type Wish =
  | { kind: 'send' | 'edit'; id: string; content: (string | Attachment)[]; after: number }
  | { kind: 'regenerate'; id: string; content: (string | Attachment)[]; after: number }
  | { kind: 'answer'; id: string; calls: string[]; verdicts: [id: string, verdict: Verdict][] };

/** @internal */
export function readWish(body: Fields): Wish {
  const messages = objects('messages', body.messages ?? (body.message && [body.message]));
  const named = optional('messageId', body.messageId ?? undefined);
  const last = messages.at(-1);
  if (!last) throw invalid('`messages` is empty');
  const isRegenerate = body.trigger === 'regenerate-message';
  if (!isRegenerate && last.role === 'assistant') {
    return answers(messages.findLast(({ id }) => id === named) ?? last);
  }
  if (last.role !== 'user') throw invalid("the last message must be the user's");

  const id = check('message.id', last.id, 'string');
  const shown = messages.map(({ role, metadata }) =>
    role === 'assistant' ? Object(metadata).after : null,
  );
  const after = turnNumber('after', body.after ?? shown.findLast((turn) => turn != null) ?? 0) ?? 0;
  const content = objects('message.parts', last.parts).map(part);
  return { kind: isRegenerate ? 'regenerate' : named === id ? 'edit' : 'send', id, content, after };
}

function answers(message: Fields): Wish {
  const parts = objects('message.parts', message.parts);
  const verdicts = parts
    .filter(({ state }) => state === 'approval-responded')
    .map(({ approval }): [string, Verdict] => {
      const { id, approved, reason } = check('approval', approval, 'object');
      if (typeof approved !== 'boolean') throw invalid('`approval.approved` must be true or false');
      const refuse = optional('approval.reason', reason ?? undefined)?.slice(0, 2_000);
      const why = refuse && { refuse: `the user declined, saying ${JSON.stringify(refuse)}` };
      return [check('approval.id', id, 'string'), approved || why || false];
    });
  if (verdicts.length === 0)
    throw invalid("the last message is not the user's, and answers no question");
  const calls = parts.flatMap(({ toolCallId }) =>
    typeof toolCallId === 'string' ? toolCallId : [],
  );
  return { kind: 'answer', id: check('message.id', message.id, 'string'), calls, verdicts };
}

function part({ type, text, url, mediaType, filename }: Fields): string | Attachment {
  if (type === 'text') return check('text', text, 'string');
  if (type !== 'file') throw invalid("a user's message can have only `text` and `file` parts");
  // Any other address would have the provider fetch it with the server's credentials.
  const header = /^data:([^,]{0,200});base64,/.exec(check('url', url, 'string'));
  if (!header) throw invalid('a file must come as a base64 `data:` URL');
  const mimeType = optional('mediaType', mediaType) ?? header[1] ?? '';
  return {
    mimeType,
    data: (url as string).slice(header[0].length),
    name: optional('filename', filename),
  };
}

function objects(name: string, value: unknown): Fields[] {
  if (Array.isArray(value) && value.every((item) => typeOf(item) === 'object')) return value;
  throw invalid(`\`${name}\` must be a list of objects`);
}

function invalid(message: string): TurnkeepError {
  return new TurnkeepError('invalid_input', message);
}
