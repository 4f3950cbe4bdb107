import { check, checkKeys } from '../check.js';
import { TurnkeepError } from '../error.js';
import type { Awaitable } from '../options.js';
import { toUIMessages } from '../ui/messages.js';
import { readWish, type Wish } from '../ui/request.js';
import { replay, respond, type Steps, type Talk } from '../ui/respond.js';
import type { Chats } from './chats.js';
import { events, failure, json, readJson, refusal } from './http.js';
import type { Address } from './key.js';
import type { FollowedTurn, ServerTurn } from './turn.js';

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
  if (!check('path', path, 'string', 'config').startsWith('/') || !(maxBodyBytes > 0)) {
    throw new TurnkeepError('config', '`path` must begin with `/`, and `maxBodyBytes` be above 0');
  }

  async function post(request: Request, user: string): Promise<Response> {
    const body = await readJson(request, maxBodyBytes);
    const address = { id: check('id', body.id, 'string'), user };
    let wish: Wish;
    try {
      wish = readWish(body);
    } catch (error) {
      await chats.voidConsent(address);
      throw error;
    }
    return events(await respond(talk(chats, address), wish));
  }

  async function stop(request: Request, { id, user }: Address): Promise<Response> {
    const named = request.headers.has('content-type') ? await readJson(request, 10_000) : {};
    await chats.cancel(id, {
      user,
      turn: named.turn as number,
      messageId: named.messageId as string,
    });
    return new Response(null, { status: 204 });
  }

  async function route(request: Request): Promise<Response> {
    const url = new URL(request.url);
    const [id, action = '', ...rest] = segments(url.pathname, path);
    const user = await options.user(request);
    if (!user) throw refusal(401, 'sign in first');
    if (typeof user !== 'string') throw new TurnkeepError('config', '`user` must give a string');
    const address = { id: id ?? '', user };

    switch (`${request.method} ${id === undefined ? '' : 'ID'}/${[action, ...rest].join('/')}`) {
      case 'POST /':
        return post(request, user);
      case 'GET /': {
        const [limit, after] = [url.searchParams.get('limit'), url.searchParams.get('after')];
        return json(
          await chats.list({ user, limit: Number(limit ?? 100), after: after ?? undefined }),
        );
      }
      case 'GET ID/': {
        const transcript = await chats.transcript(address.id, { user });
        if (transcript.length === 0) throw refusal(404, 'there is no such conversation');
        return json(toUIMessages(transcript));
      }
      case 'DELETE ID/':
        await chats.delete(address.id, { user });
        return new Response(null, { status: 204 });
      case 'GET ID/stream': {
        const turn = await chats.follow(address.id, { user });
        return turn
          ? events(replay(talk(chats, address), turn as FollowedTurn))
          : new Response(null, { status: 204 });
      }
      case 'POST ID/stop':
        return stop(request, address);
      default: {
        const isKnown = rest.length === 0 && ['', 'stream', 'stop'].includes(action);
        throw isKnown
          ? refusal(405, `${request.method} is not allowed here`)
          : refusal(404, 'there is no such route');
      }
    }
  }

  return (request) => route(request).catch(failure);
}

/** The parts of `pathname` under `path`. */
function segments(pathname: string, path: string): string[] {
  const [whole, base] = [pathname, path].map((text) => text.replace(/\/?$/, '/')) as [
    string,
    string,
  ];
  if (!whole.startsWith(base)) throw refusal(404, 'there is no such route');
  try {
    return whole.slice(base.length).split('/').slice(0, -1).map(decodeURIComponent);
  } catch {
    throw refusal(400, 'the path is not well encoded');
  }
}

function talk(chats: Chats, { id, user }: Address): Talk {
  const steps = (turn: Promise<ServerTurn>) => turn as Promise<FollowedTurn> as Promise<Steps>;
  return {
    send: (content, options) => steps(chats.send(id, content, { ...options, user })),
    regenerate: (turn, options) => steps(chats.regenerate(id, turn, { ...options, user })),
    answer: (call, verdict) => steps(chats.answer(id, call, verdict, { user })),
    transcript: () => chats.transcript(id, { user }),
  };
}
