// What `useChat` asks for. Only the last message, its id, the verdicts and `after` are believed.
// The messages before it can only take a yes away.

import { check, optional, turnNumber, typeOf } from '../check.js';
import type { Attachment } from '../content.js';
import { TurnkeepError } from '../error.js';
import type { Verdict } from '../options.js';
import type { Begun } from './chunks.js';

/** Core keeps no more questions open. */
const MAX_VERDICTS = 100;
const MAX_REASON_LENGTH = 2_000;
/** Core takes no longer id. */
const MAX_ID_LENGTH = 256;

type Fields = Record<string, unknown>;

/** @internal A message of the user's. */
export interface Sending {
  kind: 'send' | 'edit' | 'regenerate';
  id: string;
  content: (string | Attachment)[];
  /**
   * `after` is the last turn that the client was shown in full, and `known` the last it knows of.
   */
  after: number;
  known: number;
  /** The earlier messages and approvals that have had no reply, and so may be on their way still. */
  follows: string[];
}

/** @internal Answers to the questions of an assistant's message. */
export interface Answering extends Begun {
  kind: 'answer';
  verdicts: [id: string, verdict: Verdict][];
}

/** @internal */
export type Wish = Sending | Answering;

/** @internal */
export function readWish(body: Fields): Wish {
  const messages = objects('messages', body.messages ?? (body.message && [body.message]));
  const named = optional('messageId', body.messageId ?? undefined);
  const last = messages.at(-1);
  if (!last) throw invalid('`messages` is empty');
  const { trigger = 'submit-message' } = body;
  const isRegenerate = trigger === 'regenerate-message';
  if (!isRegenerate && trigger !== 'submit-message') {
    throw invalid('`trigger` must be `submit-message` or `regenerate-message`');
  }
  const target = messages.findLast(({ id }) => id === named) ?? last;
  if (!isRegenerate && target.role === 'assistant') return answers(target);
  if (last.role !== 'user') throw invalid("the last message must be the user's");

  const id = check('message.id', last.id, 'string');
  const kind = isRegenerate ? 'regenerate' : named === id ? 'edit' : 'send';
  const after = turnNumber('after', body.after ?? undefined) ?? latest(messages, 'after');
  const known = Math.max(after, latest(messages, 'turn'));
  const content = objects('message.parts', last.parts).map(part);
  const follows = unanswered(messages.slice(0, -1)).filter((other) => other !== id);
  return { kind, id, content, after, known, follows };
}

function unanswered(earlier: Fields[]): string[] {
  const reply = earlier.findLastIndex(({ role }) => role !== 'user');
  const parts = earlier[reply]?.parts;
  const approved = (Array.isArray(parts) ? parts : []).filter(
    (it) => it?.state === 'approval-responded' && it.approval?.approved === true,
  );
  return [...approved.map((it) => it.toolCallId), ...earlier.slice(reply + 1).map(({ id }) => id)]
    .filter((id) => typeof id === 'string' && id.length <= MAX_ID_LENGTH)
    .slice(-MAX_VERDICTS);
}

function latest(messages: Fields[], field: 'after' | 'turn'): number {
  const turnOf = ({ role, metadata }: Fields) =>
    role === 'assistant' ? turnNumber(`metadata.${field}`, Object(metadata)[field] ?? 0) : 0;
  return messages.reduce((most, message) => Math.max(most, turnOf(message) ?? 0), 0);
}

function answers(message: Fields): Answering {
  const parts = objects('message.parts', message.parts);
  const verdicts = parts.filter(({ state }) => state === 'approval-responded').map(verdict);
  if (verdicts.length === 0) {
    throw invalid("the last message is not the user's, and answers no question");
  }
  if (verdicts.length > MAX_VERDICTS) {
    throw invalid(`a request may answer at most ${MAX_VERDICTS} questions`);
  }
  const calls = parts.flatMap(({ toolCallId }) => optional('toolCallId', toolCallId) ?? []);
  const asked = parts.filter(({ approval }) => approval).map(approvalIds);
  return { kind: 'answer', id: check('message.id', message.id, 'string'), calls, asked, verdicts };
}

function approvalIds({ toolCallId, approval }: Fields): [call: string, approval: string] {
  const id = check('approval.id', check('approval', approval, 'object').id, 'string');
  return [optional('toolCallId', toolCallId) ?? id, id];
}

function verdict(part: Fields): [id: string, verdict: Verdict] {
  const [[id], { approved, reason }] = [approvalIds(part), part.approval as Fields];
  if (typeof approved !== 'boolean') throw invalid('`approval.approved` must be true or false');
  const words = optional('approval.reason', reason ?? undefined)?.slice(0, MAX_REASON_LENGTH);
  const refuse = `the user declined${words ? `, saying ${JSON.stringify(words)}` : ''}.`;
  return [id, approved || { refuse }];
}

function part({ type, text, url, mediaType, filename }: Fields): string | Attachment {
  if (type === 'text') return check('text', text, 'string');
  if (type !== 'file') throw invalid("a user's message can have only `text` and `file` parts");
  // Any other address would have the provider fetch it with the server's credentials.
  const address = check('url', url, 'string');
  const header = /^data:([^,]{0,200});base64,/.exec(address);
  const data = address.slice(header?.[0].length);
  if (!header || /[^A-Za-z0-9+/=]/.test(data)) {
    throw invalid('a file must come as a `data:` URL in base64');
  }
  return {
    mimeType: optional('mediaType', mediaType) ?? header[1] ?? '',
    data,
    name: optional('filename', filename ?? undefined),
  };
}

function objects(name: string, value: unknown): Fields[] {
  if (Array.isArray(value) && value.every((item) => typeOf(item) === 'object')) return value;
  throw invalid(`\`${name}\` must be a list of objects`);
}

function invalid(message: string): TurnkeepError {
  return new TurnkeepError('invalid_input', message);
}
