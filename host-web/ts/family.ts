import { Chat } from './chat.js';
import type { RawChat } from './generated/binding.js';
import { type Weak, weak } from './weak.js';

/**
 * @internal A chat and its forks, which share their tools. A tool is given the application's own
 * `Chat`, so that closing that one leaves no other to hold the conversation.
 */
export class Family {
  // Weak, since the wasm holds this by way of the tools.
  readonly #chats = new Map<string, Weak<Chat>>();

  add(chat: Chat): void {
    this.#chats.set(chat.conversationId(), weak(chat));
  }

  remove(chat: Chat): void {
    this.#chats.delete(chat.conversationId());
  }

  /** Takes `raw`, and gives its chat: a new one if the application has let go of its own. */
  chatOf(raw: RawChat): Chat {
    const chat = this.#chats.get(raw.conversationId())?.deref();
    if (!chat) return new Chat(raw, this);
    raw.free();
    return chat;
  }
}
