// `turnkeep serve`, where that is what serves the page.

import { type ErrorInfo, type ProviderKind, TurnkeepError } from 'turnkeep';
import { recall, remember } from '../storage.js';

export interface Agent {
  id: string;
  name: string;
  /** Whether the agent keeps its own context, and so can be neither rewound nor compacted. */
  keepsContext: boolean;
}

interface Server {
  /** The provider that it passes model calls to, with any key of its own. */
  proxied: { provider: ProviderKind; model: string | null; contextWindow: number | null } | null;
  agents: Agent[];
  /** Where the agents work. */
  folder: string;
}

const LINK = '#token=';
const isServed = document.querySelector('meta[name="turnkeep-serve"]') !== null;
/** The token, for a browser that stores nothing. */
let ownToken = '';

/** Absent on a static host, and if the server refused the token or did not answer. */
export let server: Server | undefined;
/** Why there is no `server`, on a page that `turnkeep serve` served. */
export let refusal: ErrorInfo | undefined;

/** Takes the token out of the address, and asks what the server offers. */
export async function meetServer(): Promise<void> {
  if (!isServed) return;
  const offered = hasLink() ? location.hash.slice(LINK.length) : undefined;
  if (offered !== undefined) history.replaceState(null, '', location.pathname);
  // A link that is pasted into an open tab loads nothing by itself.
  addEventListener('hashchange', () => hasLink() && location.reload());

  // An old link must not displace a token that works.
  for (const candidate of offered ? [offered, token()] : [token()]) {
    try {
      server = await (await request('server', {}, candidate)).json();
      refusal = undefined;
      ownToken = candidate;
      return remember('token', candidate);
    } catch (error) {
      refusal = error as TurnkeepError;
    }
  }
}

/** Whether the address holds a token, and so names no conversation. */
export function hasLink(): boolean {
  return isServed && location.hash.startsWith(LINK);
}

/** The token is read each time, so that opening a new link revives the other tabs. */
export function token(): string {
  return recall('token') ?? ownToken;
}

/** Calls `/api/…`. Any failure is a `TurnkeepError`. */
export async function request(path: string, init: RequestInit = {}, bearer = token()) {
  if (!isServed) throw new TurnkeepError('unsupported', 'only turnkeep serve has agents');
  const headers = { authorization: `Bearer ${bearer}`, 'content-type': 'application/json' };
  const response = await fetch(`/api/${path}`, { ...init, headers }).catch(() => {
    throw unreachable();
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: unreachable() }));
  throw new TurnkeepError(response.status === 401 ? 'closed' : error.kind, error.message);
}

export function unreachable(): TurnkeepError {
  const message = 'the server does not answer; start turnkeep serve again, and open its new link';
  return new TurnkeepError('closed', message);
}
