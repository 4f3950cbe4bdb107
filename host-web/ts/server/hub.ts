// What a server asks of its store. `schema.sql` in core says what each call means.

import { describe, TurnkeepError } from '../error.js';
import type { PendingQuestion } from '../generated/types.js';
import type { Pieces } from '../stores/pieces.js';
import type { Stored } from '../stores/store.js';

/** @internal One taking of a conversation's lease. */
export interface Hold {
  key: string;
  holder: string;
}

/** @internal A request that waits for the holder. */
export interface Post {
  number: number;
  tag: string;
  ageMs: number;
  body: string;
}

/** @internal Part of what the holder has to tell a poster. `number` counts from 0 for each holder. */
export interface Reply extends Hold {
  tag: string;
  number: number;
  /** Absent if the poster is on the holder's own instance. */
  body: string | undefined;
  isLast: boolean;
}

/** @internal How far a poster has read. */
export interface Cursor {
  tag: string;
  holder: string;
  next: number;
}

/** @internal */
export interface Write {
  expected: string | undefined;
  appends: boolean;
  bytes: Uint8Array;
  listing: string | undefined;
}

/** @internal */
export type Posted = 'taken' | 'posted' | 'missing' | 'deleted' | 'full';

/** Which part of a list to give. */
export interface PageOptions {
  /** At most this many. 100 by default, and 1,000 at most. */
  limit?: number | undefined;
  /** The `cursor` of the last item of the page before. */
  after?: string | undefined;
}

/** @internal */
export interface Page {
  limit: number;
  after: string | undefined;
}

/** @internal */
export interface QuestionFilter {
  approver: string | undefined;
  owner: string | undefined;
  key: string | undefined;
}

/** @internal */
export interface Hub {
  readonly leaseMs: number;
  /** Stores a post, and takes the lease if it is free. */
  post(hold: Hold, tag: string, body: string, creates: boolean, voids: boolean): Promise<Posted>;
  /** Whether the conversation is held, or waits for a holder. */
  hasWork(key: string): Promise<boolean>;
  posts(key: string, after: number): Promise<Post[]>;
  /** The number of the latest post, for each of the holders whose leases still stand. */
  renew(holds: Hold[]): Promise<Map<string, number>>;
  /** Without `retryMs`, it gives false and keeps the lease if any post waits. */
  release(hold: Hold, retryMs?: number): Promise<boolean>;
  /** Takes the leases of conversations whose work nobody is doing. */
  sweep(): Promise<Hold[]>;
  reply(replies: Reply[]): Promise<void>;
  /** What is new for each cursor, and whether its post is still there. */
  replies(cursors: Cursor[]): Promise<Map<string, { isPosted: boolean; rows: ReplyRow[] }>>;
  /** Calls `hint` with a holder that has a new post, or with '' for new replies. It may miss any. */
  listen(hint: (holder: string) => void): () => void;

  read(key: string): Promise<Stored | undefined>;
  /** As `read`, for a holder. A hub has this if reading in pieces saves memory. */
  readInPieces?(key: string): Promise<Pieces | undefined>;
  write(hold: Hold, write: Write): Promise<string>;
  erase(key: string): Promise<void>;
  list(owner: string, page: Page): Promise<{ key: string; title: string; updatedAt: number }[]>;
  pending(
    filter: QuestionFilter,
    page: Page,
  ): Promise<{ key: string; place: number; question: PendingQuestion }[]>;
}

/** @internal */
export type ReplyRow = Pick<Reply, 'holder' | 'number'> & { body: string };

/** @internal The hubs of the stores that bring their own. */
export const hubs = new WeakMap<object, Hub>();

/** @internal What is posted for something of the user's that could not be made a message. */
export const VOID = '{"void":{}}';

/** @internal The post that asks for the steps of the running turn, and changes nothing. */
export const FOLLOW = '{"follow":{}}';

/** @internal How long a sender waits to hear whether a holder refuses their request. */
export const ACCEPTANCE_MS = 5_000;

/** @internal Begins the tag of a post whose sender wants no replies. */
export const UNHEARD = '-';

/** @internal The cursor of a listed conversation. Cursors sort as text, from the oldest. */
export function listCursor({ updatedAt, key }: { updatedAt: number; key: string }): string {
  return `${String(updatedAt).padStart(15, '0')} ${key}`;
}

/** @internal */
export function fenced(key: string): TurnkeepError {
  return new TurnkeepError('store', `the lease on conversation \`${key}\` has ended`);
}

/** @internal */
export function warnPutOff(key: string, error: unknown): void {
  console.warn(`turnkeep: conversation \`${key}\` is put off: ${describe(error)}`);
}
