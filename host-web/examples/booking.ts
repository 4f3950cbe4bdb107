// A booking assistant for a page. The chat is kept in IndexedDB, so it goes on after a reload.

import { confirmed, indexedDbStore, openChat } from 'turnkeep';
import { z } from 'zod';

/** Opens the guest's chat: `for await (const piece of chat.send('A table for two').text) …` */
export function openBooking(apiKey: string, baseUrl?: string) {
  return openChat({
    apiKey,
    baseUrl,
    system: 'You book tables for Chez Ada. Propose a booking, and make it once the guest agrees.',
    id: 'booking',
    store: indexedDbStore(),
    compaction: { threshold: 32_000 },
    tools: {
      book: {
        description: 'Book a table',
        parameters: z.object({ time: z.string(), guests: z.int().min(1) }),
        when: confirmed(),
        run: ({ time, guests }) => `Booked for ${guests} at ${time}`,
      },
    },
  });
}
