// Each browser is a customer. Put your own sign-in here.

import { createHash, randomUUID } from 'node:crypto';
import type { Context } from 'hono';
import { getCookie, setCookie } from 'hono/cookie';
import { parse } from 'hono/utils/cookie';

export function welcome(context: Context): void {
  if (getCookie(context, 'customer')) return;
  setCookie(context, 'customer', randomUUID(), { httpOnly: true, sameSite: 'Lax' });
}

/** The name is stored and shown to staff, so it is not the cookie itself. */
export function customerOf(request: Request): string | undefined {
  const { customer } = parse(request.headers.get('cookie') ?? '', 'customer');
  return customer && createHash('sha256').update(customer).digest('hex').slice(0, 32);
}
