import { check, checkKeys, optional, turnNumber } from '../check.js';
import { TurnkeepError } from '../error.js';
import type { Awaitable } from '../options.js';
import { toUIMessages } from '../ui/messages.js';
import { replay, respond, type Steps, type Talk } from '../ui/respond.js';
import type { Chats } from './chats.js';
import {
  events,
  failure,
  isFromElsewhere,
  json,
  noContent,
  plainText,
  readJson,
  refusal,
} from './http.js';
import type { Address } from './key.js';
import type { FollowedTurn, ServerTurn } from './turn.js';

const MAX_STOP_BYTES = 10_000;

type Route = (request: Request, conversation: Address) => Promise<Response>;

/** How the routes are set up. */
export interface HandlerOptions {
  /** Where they are. `/api/chat` by default, as in `useChat`. */
  path?: string;
  /** Who makes the request. If it gives nothing, the answer is 401. */
  user: (request: Request) => Awaitable<string | null | undefined>;
  /** The most that a request's body may take. 20,000,000 by default. */
  maxBodyBytes?: number;
}

/** The routes that the AI SDK's `useChat` calls, as a function from a `Request` to a `Response`. */
export function chatHandler(
  chats: Chats,
  options: HandlerOptions,
): (request: Request) => Promise<Response> {
  checkKeys('options', options, ['path', 'user', 'maxBodyBytes'], 'config');
  check('user', options.user, 'function', 'config');
  const { path = '/api/chat', maxBodyBytes = 20_000_000 } = options;
  if (!check('path', path, 'string', 'config').startsWith('/')) {
    throw new TurnkeepError('config', '`path` must begin with `/`');
  }
  if (!Number.isSafeInteger(maxBodyBytes) || maxBodyBytes < 1) {
    throw new TurnkeepError('config', '`maxBodyBytes` must be a whole number above 0');
  }
  const routes = routesOf(chats, maxBodyBytes);

  async function handle(request: Request): Promise<Response> {
    const [id, ...rest] = segments(new URL(request.url).pathname, path);
    const methods = routes.get(id === undefined ? '/' : ['/ID', ...rest].join('/'));
    if (!methods) throw refusal(404, 'there is no such route');
    const route = Object.entries(methods).find(([method]) => method === request.method)?.[1];
    if (!route) {
      const allow = Object.keys(methods).join(', ');
      return plainText(405, `this route takes only ${allow}`, { allow });
    }
    const user = await options.user(request);
    if (!user) throw refusal(401, 'sign in first');
    return route(request, { id: id ?? '', user: check('user()', user, 'string', 'config') });
  }

  return (request) => handle(request).catch(failure);
}

function routesOf(chats: Chats, maxBodyBytes: number): Map<string, Record<string, Route>> {
  const post: Route = async (request, { user }) => {
    const advice = 'attach less, or post only the last two messages';
    const body = await readJson(request, maxBodyBytes, advice);
    const id = check('id', body.id, 'string');
    // A conversation with such an id could be neither loaded nor deleted.
    if (id === '.' || id === '..')
      throw refusal(400, '`id` cannot be `.` or `..`, which no URL can name');
    return events(await respond(talk(chats, { id, user }), body));
  };
  const list: Route = async (request, { user }) => {
    const { limit = 100, after } = Object.fromEntries(new URL(request.url).searchParams);
    return json(await chats.list({ user, limit: Number(limit), after }));
  };
  const load: Route = async (_, { id, user }) =>
    json(toUIMessages(await chats.transcript(id, { user })));
  const erase: Route = (_, { id, user }) => chats.delete(id, { user }).then(noContent);
  const resume: Route = async (_, { id, user }) => {
    const turn = await chats.follow(id, { user });
    return turn ? events(replay(talk(chats, { id, user }), steps(turn))) : noContent();
  };
  const stop: Route = async (request, { id, user }) => {
    const isBare = !request.headers.has('content-type') && !isFromElsewhere(request);
    const body = isBare ? {} : await readJson(request, MAX_STOP_BYTES, 'send only `turn`');
    const turn = turnNumber('turn', body.turn ?? undefined);
    const messageId = optional('messageId', body.messageId ?? undefined);
    return chats.cancel(id, { user, turn, messageId }).then(noContent);
  };
  return new Map<string, Record<string, Route>>([
    ['/', { GET: list, POST: post }],
    ['/ID', { GET: load, DELETE: erase }],
    ['/ID/stream', { GET: resume }],
    ['/ID/stop', { POST: stop }],
  ]);
}

/** The parts of `pathname` under `path`. */
function segments(pathname: string, path: string): string[] {
  const [whole, base] = [pathname.replace(/\/?$/, '/'), path.replace(/\/?$/, '/')];
  if (!whole.startsWith(base)) throw refusal(404, 'there is no such route');
  try {
    return whole.slice(base.length).split('/').slice(0, -1).map(decodeURIComponent);
  } catch {
    throw refusal(400, 'the path is not well encoded');
  }
}

function talk(chats: Chats, { id, user }: Address): Talk {
  return {
    send: (content, options, follows = []) =>
      chats.sendAfter(follows, id, content, { ...options, user }).then(steps),
    regenerate: (turn, options) => chats.regenerate(id, turn, { ...options, user }).then(steps),
    answer: (call, verdict) => chats.answer(id, call, verdict, { user }).then(steps),
    voidConsent: () => chats.voidConsent({ id, user }),
    transcript: () => chats.transcript(id, { user }),
    pending: () => chats.pending({ id, user }),
  };
}

function steps(turn: ServerTurn): Steps {
  return turn as FollowedTurn;
}
