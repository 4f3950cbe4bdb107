// The routes with which staff answer. turnkeep has none, since only you know who is staff.

import { randomUUID } from 'node:crypto';
import { Hono } from 'hono';
import { bearerAuth } from 'hono/bearer-auth';
import { TurnkeepError } from 'turnkeep';
import type { Chats } from 'turnkeep/server';
import { z } from 'zod';

/** Unlike a cookie, a header cannot be sent by another site's page. */
export const staffToken = process.env.STAFF_TOKEN || randomUUID();

const Verdict = z.object({
  user: z.string(),
  conversationId: z.string(),
  id: z.string(),
  approved: z.boolean(),
});

export function staffRoutes(support: Chats) {
  return new Hono()
    .use(bearerAuth({ token: staffToken }))
    .get('/', async (context) => context.json(await support.pending({ approver: 'staff' })))
    .post('/', async (context) => {
      const verdict = Verdict.safeParse(await context.req.json().catch(() => undefined));
      if (!verdict.success) return context.text(z.prettifyError(verdict.error), 400);
      // The request only names the question. The arguments that run are the stored ones.
      const { user, conversationId, id, approved } = verdict.data;
      try {
        // With a sign-in, `by` is the name of whoever answers.
        await support.answer(conversationId, id, approved, { user, as: 'staff', by: 'the desk' });
        return context.body(null, 204);
      } catch (error) {
        if (!(error instanceof TurnkeepError)) throw error;
        return context.text(error.message, ['store', 'closed'].includes(error.kind) ? 503 : 409);
      }
    });
}
