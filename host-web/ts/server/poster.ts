import { describe, TurnkeepError } from '../error.js';
import type { ErrorInfo, Step } from '../generated/types.js';
import type { Context } from './context.js';
import type { Cursor, ReplyRow } from './hub.js';
import type { FollowedTurn } from './turn.js';

/** After the store has failed so many holders, the failure is taken to last. */
const MAX_FAILURES = 3;

/** @internal What a holder tells a poster: steps of its turn, that it has none, or a refusal. */
export type News = { steps: Step[] } | { none: true } | { error: ErrorInfo };

/** @internal Something to post, and what the instance needs to know of it. */
export interface Request {
  key: string;
  body: string;
  /** Whether it may begin a conversation. */
  creates: boolean;
  /** Whether it takes back the user's yes. */
  voids: boolean;
  /** The caller's async context, if the turn is to run in it. */
  context: Context | undefined;
}

/** @internal One post of this instance, from its storing to the end of its turn. */
export class Poster {
  readonly cursor: Cursor = { tag: crypto.randomUUID(), holder: '', next: 0 };
  /** Whether the post got a turn. It rejects if the holder refuses it. */
  readonly accepted: Promise<boolean>;
  /** The holder on this instance that has the post, if one does. */
  localHolder: string | undefined;
  isStored = false;
  /** Whether its sender has been told that it was taken. */
  isAcknowledged = false;
  #failures = 0;
  /** The holders whose replies it has had. Only the last of them may have more. */
  readonly #heard = new Set<string>();
  #accept!: (hasTurn: boolean) => void;
  #refuse!: (error: unknown) => void;

  constructor(
    readonly request: Request,
    readonly turn: FollowedTurn,
    readonly onOver: () => void,
  ) {
    this.accepted = new Promise((resolve, reject) => {
      this.#refuse = reject;
      this.#accept = (hasTurn) => {
        this.isAcknowledged = true;
        resolve(hasTurn);
      };
    });
    this.accepted.catch(() => {});
  }

  /** The post is stored, so it gets its turn even if no holder has said so yet. */
  assumeAccepted(): void {
    this.#accept(true);
  }

  read(rows: ReplyRow[]): void {
    for (const { holder, number, body } of rows) {
      // A crash of Postgres loses replies. Those after the gap are skipped, and the request is
      // posted again once its turn is over.
      if (number !== (holder === this.cursor.holder ? this.cursor.next : 0)) continue;
      if (holder !== this.cursor.holder && this.#heard.has(holder)) continue;
      this.hear(holder, number, JSON.parse(body));
    }
  }

  hear(holder: string, number: number, news: News): void {
    [this.cursor.holder, this.cursor.next] = [holder, number + 1];
    this.#heard.add(holder);
    if ('error' in news) {
      this.fail(new TurnkeepError(news.error.kind, news.error.message));
    } else if ('none' in news) {
      this.#accept(false);
      this.fail(new TurnkeepError('interrupted', 'the turn ended; load the conversation'));
    } else {
      this.#accept(true);
      if (number === 0) this.turn.restart(news.steps);
      else this.turn.add(news.steps);
      if (this.turn.isOver) this.onOver();
    }
  }

  /** Turns to a new post of the same request. */
  startOver(): void {
    Object.assign(this.cursor, { tag: crypto.randomUUID(), holder: '', next: 0 });
    this.#heard.clear();
    this.isStored = false;
  }

  /** The store has stopped one of the conversation's holders. */
  noteFailure(cause: unknown): void {
    if (++this.#failures < MAX_FAILURES) return;
    const message = `the request is stored, and waits until the store works: ${describe(cause)}`;
    this.fail(new TurnkeepError('store', message, { cause }));
  }

  fail(error: TurnkeepError): void {
    this.#refuse(error);
    this.turn.fail(error);
    this.onOver();
  }
}
