/**
 * Keeps conversations: bytes by id, whose meaning it does not need to know.
 *
 * A write must be durable when it resolves, because tools start on the strength of it. Writes name
 * the revision they expect and resolve to the new one. If the stored revision is another, they
 * change nothing and throw a `TurnkeepError` of kind `conflict`. A revision is any string that is
 * never given twice for an id, not even after a delete.
 */
export interface Store {
  /** Takes the right to write `id`, or throws at once with kind `in_use`. */
  lease(id: string): Promise<Lease>;
  /** Reads a conversation, if there is one. Needs no lease. */
  load(id: string): Promise<Stored | undefined>;
  /** Adds `bytes` at the end. A failure or a crash may leave a prefix of them. */
  append(id: string, expected: string, bytes: Uint8Array): Promise<string>;
  /**
   * Creates the conversation (`expected` is `undefined`), or swaps all its bytes. A failure or a
   * crash must leave either the old bytes or the new.
   */
  replace(id: string, expected: string | undefined, bytes: Uint8Array): Promise<string>;
  /** Removes a conversation, if it exists. Throws with kind `in_use` while it is leased. */
  delete(id: string): Promise<void>;
  /** The ids of all conversations, in no particular order. */
  list(): Promise<string[]>;
  /** @internal Present if other processes can post to the holder of a conversation. */
  shared?: SharedStore;
}

/** @internal Core's `SharedStore`. */
export interface SharedStore {
  listAs(id: string, listing: string): void;
  posts(id: string, after: number): Promise<{ body: string }[]>;
}

/** The right to write one conversation. It must also end when its holder dies. */
export interface Lease {
  /** Ends the lease, and resolves when another can be taken. */
  release(): Promise<void>;
}

/** A conversation as it was loaded. */
export interface Stored {
  /** Everything written so far. */
  bytes: Uint8Array;
  /** What the next write must expect. */
  revision: string;
}
