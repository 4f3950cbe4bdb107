// What the harness and a sample's process tell each other. native/sample has the same in Rust.

export interface Job {
  url: string;
  /** Whether the server speaks chat completions, and not `generateContent`. */
  isChat: boolean;
  model: string;
  prompt: string;
  /** A file with the conversation so far, in the form that this client takes. */
  history: string | undefined;
  /** For a client with a store: its folder, or the URL of its Postgres. */
  store?: string;
  /** The id of a new conversation in that store. Without one, the stored conversation is opened. */
  id?: string;
  conversations: number;
  /** The measured turns of each conversation. */
  turns: number;
  /**
   * Where measuring starts. `import` has no warm-up. `open` has one warm-up turn in a conversation
   * of its own, and `turn` has one in the measured conversation.
   */
  from: 'import' | 'open' | 'turn';
}

export interface Report {
  /** User and system time, of all threads. */
  cpuMs: number;
  wallMs: number;
  /** How far resident memory rose above its level when measuring started. */
  memoryKb: number;
  /** The answer of each measured turn, put together from its pieces. */
  texts: string[];
}

/** What each client exports as `open`. It runs in a browser too, and is what the bundles weigh. */
export type Open = (job: Job, history?: Uint8Array) => Promise<Send>;

export interface Module {
  open: Open;
  /** Lets the process end. It is not measured. */
  close?(): Promise<void>;
}

/** What each server exports as `route`: it answers the POST of `useChat`. */
export type Route = (job: Job) => (request: Request) => Promise<Response>;

export const USER = 'user';
/** The id under which a server stores that user's conversation `stored`. */
export const STORED_ID = 'user/stored';

/** Runs one turn, and keeps it for the next. */
export type Send = (prompt: string) => Promise<string>;

/** The history of every client but turnkeep: texts, alternately the user's and the model's. */
export function messages<T>(
  history: Uint8Array | undefined,
  user: (text: string) => T,
  model: (text: string) => T,
): T[] {
  const texts: string[] = history ? JSON.parse(new TextDecoder().decode(history)) : [];
  return texts.map((text, index) => (index % 2 ? model(text) : user(text)));
}

/** The one tool. Every client declares it, and the server never calls it. */
export const tool = {
  name: 'book',
  description: 'Book a table',
  parameters: { type: 'object', properties: { time: { type: 'string' } } } as const,
};
