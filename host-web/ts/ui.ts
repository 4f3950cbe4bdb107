// The entry `turnkeep/ui`: a chat in the page, for the AI SDK's `useChat`.

export { toUIMessages, type UIMessage, type UIMetadata } from './ui/messages.js';
export { chatTransport, type UITransport } from './ui/transport.js';
