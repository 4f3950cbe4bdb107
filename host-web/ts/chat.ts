/// <reference lib="esnext.disposable" preserve="true" />

import { check, checkKeys } from './check.js';
import { type Backing, closed } from './closed.js';
import { type Content, toParts } from './content.js';
import { TurnkeepError } from './error.js';
import type { Family } from './family.js';
import { RawChat, type RawTurn } from './generated/binding.js';
import type {
  IfBusy,
  Step,
  ThinkingLevel,
  TranscriptEntry,
  UnsettledCall,
  Usage,
} from './generated/types.js';
import { toJson } from './json.js';
import { State, type Values } from './state.js';
import { Subscriptions } from './subscriptions.js';
import { Turn } from './turn.js';
import { type View, view } from './view.js';

/** How a message is sent. */
export interface SendOptions {
  /** Cancels the turn when it aborts. */
  signal?: AbortSignal;
  /** What to do if a turn is running. `reject` by default. */
  ifBusy?: IfBusy;
}

/** What really came of a call: its output, or why it did not take effect. */
export type Settlement = { output: unknown } | { error: string };

/**
 * One open conversation. Tools, hooks and subscribers may call any of its methods. A tool or hook
 * must not await `waitForIdle` or `close`, which wait for it in turn.
 */
export class Chat {
  #raw: Backing;
  readonly #family: Family;
  readonly #subscriptions = new Subscriptions();
  #state: Values | undefined;
  #view: View | undefined;

  /** Closes the chat at the end of an `await using` block. */
  declare [Symbol.asyncDispose]: () => Promise<void>;

  static {
    // Where the symbol is missing, esbuild and Babel look for this one.
    const key: symbol = Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose');
    Object.assign(Chat.prototype, { [key]: Chat.prototype.close });
  }

  /** @internal */
  constructor(raw: RawChat, family: Family) {
    this.#raw = raw;
    this.#family = family;
    family.add(this);
  }

  /** Sends a message. Throws on empty content, while a turn runs, and after `close`. */
  send(content: Content, options: SendOptions = {}): Turn {
    const turn = new Turn(this.#submit(content, options));
    const { signal } = options;
    const cancel = () => turn.cancel();
    if (signal?.aborted) cancel();
    signal?.addEventListener('abort', cancel);
    void turn.result.then(() => signal?.removeEventListener('abort', cancel));
    return turn;
  }

  /**
   * Delivers an event that is not the user speaking. A running turn takes it in before its next
   * model call; otherwise it gets a turn of its own. At most 32 may wait.
   */
  async sendTrigger(text: string): Promise<void> {
    await this.#raw.sendTrigger(check('text', text, 'string'));
  }

  /**
   * Every step of every turn, from this call until `close` or the iterator's `return`.
   *
   * A slow reader gets pieces of text merged. One that falls 10,000 steps behind gets a `limit`
   * error.
   */
  subscribeSteps(): AsyncIterableIterator<Step> {
    return this.#subscriptions.add(this.#raw.subscribeSteps());
  }

  /** Whether no turn is running. */
  isIdle(): boolean {
    return this.#raw.isIdle();
  }

  /** Resolves at once when idle, otherwise when the running turn ends. */
  waitForIdle(): Promise<void> {
    return this.#raw.waitForIdle();
  }

  /**
   * Ends the running turn, if any, as `cancelled`. Text so far is kept. A running tool is
   * signalled, and recorded `unknown` unless it returns within 2 s.
   */
  cancelTurn(): void {
    this.#raw.cancelTurn();
  }

  /**
   * Cancels any turn, saves what is left, gives up the store's lease and ends all subscriptions.
   * It frees the chat's memory in the wasm, once no tool is running. The chat can still be read.
   *
   * It rejects if the store fails. The chat is closed all the same, and `historyBytes()` has what
   * was not saved.
   */
  close(): Promise<void> {
    return this.#raw.shutdown().finally(() => this.#leaveWasm());
  }

  /** The configured id, otherwise a random UUID. */
  conversationId(): string {
    return this.#raw.conversationId();
  }

  /** The chat so far, oldest first, including the reply that is streaming. */
  transcript(): TranscriptEntry[] {
    return JSON.parse(this.#raw.transcript());
  }

  /** The conversation as a screen shows it, live. Every call gives the same object. */
  view(): View {
    this.#view ??= view(this.#raw.view());
    return this.#view;
  }

  /** The tokens used by all finished turns and compactions, and the size of the context now. */
  usage(): Usage {
    return JSON.parse(this.#raw.usage());
  }

  /** The values that are saved with the conversation. */
  state(): State {
    return new State(() => (this.#state ??= this.#raw.state()));
  }

  /** The id of the flow's active stage, if there is a flow. */
  stage(): string | undefined {
    return this.#raw.stage();
  }

  /** The history in the stores' format, which the native library and binary read too. */
  historyBytes(): Uint8Array<ArrayBuffer> {
    return this.#raw.historyBytes();
  }

  /**
   * Swaps in a snapshot. Damaged bytes, a newer format or a running turn throw and change nothing.
   * The record of which tools ran goes back with it; to keep that, use `rewind`.
   */
  setHistoryBytes(bytes: Uint8Array): void {
    this.#raw.setHistoryBytes(check('bytes', bytes, 'Uint8Array'));
  }

  /** Erases the history, from the store too; during a turn, when that turn ends. */
  clearHistory(): void {
    this.#raw.clearHistory();
  }

  /** Summarises older turns for the model. `false` means too little history or a failed summary. */
  compact(): Promise<boolean> {
    return this.#raw.compact();
  }

  /** Sets the thinking level of the next turn only. `undefined` withdraws it. */
  setThinkingOverride(level: ThinkingLevel | undefined): void {
    this.#raw.setThinkingOverride(toJson('level', level));
  }

  /** Sets the model of the next turn only. `undefined` withdraws it. A bad id fails that turn. */
  setModelOverride(model: string | undefined): void {
    this.#raw.setModelOverride(toJson('model', model));
  }

  /**
   * Takes the conversation back to before `turn`, to edit or regenerate it. The model is told of
   * tools that had already run.
   */
  async rewind(turn: number): Promise<void> {
    await this.#raw.rewind(toJson('turn', turn));
  }

  /** Copies the conversation under a new id, with the same options and store. */
  async fork(): Promise<Chat> {
    return new Chat(await this.#raw.fork(), this.#family);
  }

  /**
   * The calls that may or may not have taken effect: those recorded `unknown`, and those of a
   * guarded tool that gave up when cancelled. They never run again by themselves.
   */
  unsettled(): UnsettledCall[] {
    return JSON.parse(this.#raw.unsettled());
  }

  /** Gives an unsettled call its real outcome. The model is told in the next turn. */
  async settle(id: string, outcome: Settlement): Promise<void> {
    checkKeys('outcome', outcome, ['output', 'error']);
    if (Object.keys(outcome).length !== 1) {
      throw new TurnkeepError('invalid_input', '`outcome` needs either `output` or `error`');
    }
    const result = 'output' in outcome ? { Ok: outcome.output ?? null } : { Err: outcome.error };
    await this.#raw.settle(check('id', id, 'string'), toJson('outcome', result));
  }

  #submit(content: Content, options: SendOptions): RawTurn {
    let json: [content: string, ifBusy: string];
    try {
      checkKeys('options', options, ['signal', 'ifBusy']);
      if (options.signal !== undefined) check('signal', options.signal, 'AbortSignal');
      json = [toJson('content', toParts(content)), toJson('ifBusy', options.ifBusy)];
    } catch (error) {
      // Core never sees this message, which may be taking a yes back.
      this.#raw.supersede();
      throw error;
    }
    return this.#raw.send(...json);
  }

  // The garbage collector would be late, since it does not see the wasm's memory. And it would
  // never free a chat that its own tool or hook refers to, since the wasm holds those.
  #leaveWasm(): void {
    const raw = this.#raw;
    if (!(raw instanceof RawChat)) return;
    this.#raw = closed(raw);
    this.#family.remove(this);
    this.#subscriptions.drain();
    this.#state?.free();
    this.#state = undefined;
    raw.free();
  }
}
