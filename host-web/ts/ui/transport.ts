import type { Chat } from '../chat.js';
import type { Turn } from '../turn.js';
import { readWish } from './request.js';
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
      const stoppable = (turn: Turn<unknown>) => {
        if (abortSignal?.aborted) turn.cancel();
        abortSignal?.addEventListener('abort', () => turn.cancel());
        return turn;
      };
      // There is no other client, whose messages this one could lack.
      const talk: Talk = {
        send: (content, { after, ...options }) =>
          stoppable(chat.send(content, { ...options, ...(options.replace ? {} : { after }) })),
        regenerate: (turn, { ifBusy }) => stoppable(chat.regenerate(turn, { ifBusy })),
        answer: (id, verdict) => stoppable(chat.answer(id, verdict)),
        transcript: () => chat.transcript(),
      };
      const batches = (await respond(talk, readWish(request)))[Symbol.asyncIterator]();
      return new ReadableStream({
        async pull(controller) {
          const { done, value } = await batches.next();
          if (done) controller.close();
          for (const chunk of value ?? []) controller.enqueue(chunk);
        },
      });
    },
    reconnectToStream: async () => null,
  };
}
