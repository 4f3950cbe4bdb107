import type { Chat } from '../chat.js';
import type { Turn } from '../turn.js';
import { respond, type Talk } from './respond.js';

/** What `useChat` takes as its `transport`. */
export interface UITransport<Chunk> {
  /** Sends, edits, regenerates or answers, and gives the chunks of the reply. */
  sendMessages(request: {
    messages: readonly unknown[];
    trigger: string;
    messageId: string | undefined;
    abortSignal: AbortSignal | undefined;
  }): Promise<ReadableStream<Chunk>>;
  /** Gives nothing, since no turn in a page outlives a reload. */
  reconnectToStream(): Promise<null>;
}

/** Feeds `useChat` from a chat in the page. Its `stop()` cancels the turn. */
export function chatTransport<Chunk>(chat: Chat<unknown>): UITransport<Chunk> {
  return {
    async sendMessages({ abortSignal, ...request }) {
      const batches = await respond(talk(chat, abortSignal), request);
      return new ReadableStream({
        async pull(controller) {
          const { done, value } = await batches.next();
          if (done) controller.close();
          for (const chunk of value ?? []) controller.enqueue(chunk as Chunk);
        },
      });
    },
    reconnectToStream: async () => null,
  };
}

function talk(chat: Chat<unknown>, signal: AbortSignal | undefined): Talk {
  const stoppable = (turn: Turn<unknown>) => {
    if (signal?.aborted) turn.cancel();
    signal?.addEventListener('abort', () => turn.cancel());
    return turn;
  };
  // An edit needs no `after`: there is no other client, whose messages this one could lack.
  return {
    send: (content, { after, ...options }) =>
      stoppable(chat.send(content, options.replace ? options : { ...options, after })),
    regenerate: (turn, { ifBusy }) => stoppable(chat.regenerate(turn, { ifBusy })),
    answer: (id, verdict) => stoppable(chat.answer(id, verdict)),
    voidConsent() {
      try {
        // A chat takes any message that it refuses as one that may take a yes back.
        chat.send(null as never);
      } catch {}
    },
    transcript: async () => chat.transcript(),
    pending: async () => chat.pending(),
  };
}
