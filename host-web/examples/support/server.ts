// A shop's support assistant. It refunds what the customer agrees to, and leaves credit to staff.

import { Hono } from 'hono';
import { confirmed, tool } from 'turnkeep';
import { postgresStore } from 'turnkeep/postgres';
import { chatHandler, openChats } from 'turnkeep/server';
import { z } from 'zod';
import { customerOf } from './customers.js';
import { model } from './model.js';
import { database, Item, PRICES, pay, usd } from './shop.js';
import { start } from './site.js';
import { staffRoutes } from './staff.js';

const support = openChats({
  store: postgresStore(database),
  options: ({ user }) => ({
    ...model,
    system: `You help a customer of a shop, who bought: ${Item.options.join(', ')}. Be brief.`,
    tools: {
      refund: tool({
        description: 'Refund an item. The customer is shown the call, and asked to agree.',
        parameters: z.object({ item: Item }),
        when: confirmed({ ask: true }),
        describe: ({ item }) => `Refund ${usd(PRICES[item])} for the ${item}`,
        run: ({ item }, { idempotencyKey }) => pay(idempotencyKey, user, PRICES[item], item),
      }),
      escalate: tool({
        description: 'Ask staff to grant the customer a credit, for a complaint.',
        parameters: z.object({ cents: z.int().min(1).max(10_000), reason: z.string() }),
        approver: 'staff',
        describe: ({ cents }) => `Grant a credit of ${usd(cents)}`,
        run: ({ cents }, { idempotencyKey }) => pay(idempotencyKey, user, cents),
      }),
    },
  }),
});

const handle = chatHandler(support, { user: customerOf });
const app = new Hono().all('/api/chat/*', ({ req }) => handle(req.raw));
await start(app.route('/api/staff', staffRoutes(support)), () => support.close());
