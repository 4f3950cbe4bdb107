import type { ErrorKind } from './generated/types.js';

/** What turnkeep throws. Match on `kind`; the wording of `message` may change. */
export class TurnkeepError extends Error {
  override readonly name = 'TurnkeepError';
  /** The class of the failure. */
  readonly kind: ErrorKind;
  /** The HTTP status with which a model's server answered, if it did. */
  declare readonly status?: number;
  /** How long that server asked to be left alone, if it said. */
  declare readonly retryAfterMs?: number;

  /** Makes an error, for instance in your own store. */
  constructor(kind: ErrorKind, message: string, options?: ErrorOptions) {
    super(message, options);
    this.kind = kind;
  }
}

// The wasm calls the two exported functions below, so they must not throw, whatever they are given.

/** The message of anything that was thrown, with that of its cause. */
export function describe(thrown: unknown): string {
  // The message is copied into the wasm, where core would cut it to this length anyway.
  return messageOf(thrown).slice(0, 32 << 20);
}

function messageOf(thrown: unknown): string {
  try {
    if (typeof thrown !== 'object' || thrown === null) return String(thrown);
    if (!('message' in thrown)) return String(JSON.stringify(thrown));
    const message = String(thrown.message);
    // Node's `fetch` says only "fetch failed", and why is in the cause.
    const cause = 'cause' in thrown && thrown.cause instanceof Error ? thrown.cause.message : '';
    return message.includes(cause) ? message : `${message}: ${cause}`;
  } catch {
    return 'an error that cannot be shown';
  }
}

/** The `kind` of anything that was thrown, if it has one. */
export function kindOf(thrown: unknown): string | undefined {
  try {
    const { kind } = thrown as { kind: unknown };
    return typeof kind === 'string' ? kind : undefined;
  } catch {
    return undefined;
  }
}
