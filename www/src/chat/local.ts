import { type ChatOptions, openChat } from 'turnkeep';
import type { Conversation } from './conversation.js';
import { noteChanges } from './notes.js';

/** A conversation that runs in this tab. */
export async function openLocal(options: ChatOptions): Promise<Conversation> {
  const waiting = new Map<string, (isAllowed: boolean) => void>();
  const chat = await openChat({
    ...options,
    onPermission: ({ id }, { signal }) =>
      new Promise<boolean>((resolve) => {
        waiting.set(id, resolve);
        signal.addEventListener('abort', () => resolve(false));
      }).finally(() => waiting.delete(id)),
  });

  function halt(): Promise<void> {
    chat.cancelTurn();
    return chat.waitForIdle();
  }

  return {
    view: chat.view(),
    contextLimit: chat.compactsAt(),
    async send(content, { model, thinking }) {
      chat.setModelOverride(model);
      chat.setThinkingOverride(thinking);
      chat.send(content, { ifBusy: 'interrupt' });
    },
    stop: () => chat.cancelTurn(),
    rewind: (turn) => halt().then(() => chat.rewind(turn)),
    changes: (request) => noteChanges(request, chat.state()),
    answer: ({ id }, isAllowed) => waiting.get(id)?.(isAllowed),
    unsettled: () => chat.unsettled(),
    settle: (id, outcome) => chat.settle(id, outcome),
    compact: () => chat.compact(),
    async clear() {
      await halt();
      // The state outlasts a clear, and here it holds what the visitor wrote.
      for (const key of Object.keys(chat.state().snapshot())) chat.state().remove(key);
      chat.clearHistory();
    },
    close: () => chat.close(),
  };
}
