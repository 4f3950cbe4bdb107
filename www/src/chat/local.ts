import { type ChatOptions, type Overrides, openChat } from 'turnkeep';
import { type Conversation, lastTurn } from './conversation.js';
import { noteChanges } from './notes.js';

/** A conversation that runs in this tab. Its questions are stored, so they outlast the tab. */
export async function openLocal(options: ChatOptions): Promise<Conversation> {
  const chat = await openChat({ ...options, onPermission: 'later' });
  const view = chat.view();

  function using({ model, thinking }: Overrides) {
    chat.setModelOverride(model);
    chat.setThinkingOverride(thinking);
    return chat;
  }

  return {
    view,
    contextLimit: chat.compactsAt(),
    async send(content, overrides, replace) {
      using(overrides).send(content, { ifBusy: 'interrupt', after: lastTurn(view), replace });
    },
    regenerate: async (turn, overrides) => void using(overrides).regenerate(turn),
    resume: async (overrides) => using(overrides).resume() !== undefined,
    showVersion: (turn) => chat.showVersion(turn),
    stop: () => chat.cancelTurn(),
    changes: (question) => noteChanges(question, chat.state()),
    async answer({ id }, isAllowed, overrides) {
      using(overrides).answer(id, isAllowed);
    },
    unsettled: () => chat.unsettled(),
    settle: (id, outcome) => chat.settle(id, outcome),
    compact: () => chat.tryCompact(),
    async clear() {
      chat.cancelTurn();
      await chat.waitForIdle();
      // The state outlasts a clear, and here it holds what the visitor wrote.
      for (const key of Object.keys(chat.state().snapshot())) chat.state().remove(key);
      chat.clearHistory();
    },
    close: () => chat.close(),
  };
}
