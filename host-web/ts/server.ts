// The entry `turnkeep/server`.

// The main entry tells the loader where the wasm is.
import './index.js';

export {
  type Chats,
  type ChatsOptions,
  type ListedChat,
  type ListedQuestion,
  openChats,
  type ServerSendOptions,
  type UserOptions,
} from './server/chats.js';
export { chatHandler, type HandlerOptions } from './server/handler.js';
export type { PageOptions } from './server/hub.js';
export type { Address } from './server/key.js';
export type { ServerTurn } from './server/turn.js';
