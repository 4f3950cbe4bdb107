/// <reference lib="esnext.disposable" preserve="true" />

import { check, checkKeys, optional, refusalOf, turnNumber } from './check.js';
import type { Backing } from './closed.js';
import { type Content, toParts } from './content.js';
import type { Conversation } from './conversation.js';
import { TurnkeepError } from './error.js';
import type { RawTurn } from './generated/binding.js';
import type {
  IfBusy,
  JsonValue,
  PendingQuestion,
  Step,
  ThinkingLevel,
  TranscriptEntry,
  UnsettledCall,
  Usage,
} from './generated/types.js';
import { toJson } from './json.js';
import type { Verdict } from './options.js';
import { type Parser, parser } from './schemas/parser.js';
import type { Describable, Parsed } from './schemas/standard-schema.js';
import { State } from './state.js';
import { Subscriptions } from './subscriptions.js';
import { Turn } from './turn.js';
import { type View, view } from './view.js';
import type { Tenant } from './wasm/tenant.js';

/** How a message is sent. */
export interface SendOptions<Response = unknown> {
  /** Cancels the turn when it aborts. */
  signal?: AbortSignal;
  /** What to do if a turn is running. `reject` by default. */
  ifBusy?: IfBusy;
  /** As the option of `openChat`, for this message only. */
  responseSchema?: Describable<Response>;
  /**
   * Names the message, in up to 256 bytes. The same id again gives the first turn, and starts
   * nothing. With other content it is an `invalid_input` error.
   */
  id?: string | undefined;
  /**
   * The last turn that the sender had been shown, or 0 for none. Their message agrees to nothing
   * from a later one.
   */
  after?: number | undefined;
  /**
   * Goes back to before this turn and sends the message in its place, as one operation. With
   * `after`, it is a `conflict` if that would erase a message that the sender has not seen.
   */
  replace?: number | undefined;
}

/** Who answers a question. */
export interface AnswerOptions {
  /** Names the person, for the log. */
  by?: string | undefined;
  /** The role that the tool has as its `approver`. It is for you to check that they have it. */
  as?: string | undefined;
}

/** What really came of a call: its output, or why it did not take effect. */
export type Settlement = { output: unknown } | { error: string };

/**
 * One open conversation. Tools, hooks and subscribers may call any of its methods. A tool or hook
 * must not await `waitForIdle` or `close`, which wait for it in turn.
 *
 * `Output` is what its `responseSchema` makes of an answer.
 */
export class Chat<Output = JsonValue> {
  readonly #conversation: Conversation;
  readonly #subscriptions = new Subscriptions();
  #view: View | undefined;

  /** Closes the chat at the end of an `await using` block. */
  declare [Symbol.asyncDispose]: () => Promise<void>;

  static {
    // Where the symbol is missing, esbuild and Babel look for this one.
    const key: symbol = Symbol.asyncDispose ?? Symbol.for('Symbol.asyncDispose');
    Object.assign(Chat.prototype, { [key]: Chat.prototype.close });
  }

  /** @internal */
  static of(conversation: Conversation): Chat {
    return new Chat(conversation);
  }

  private constructor(conversation: Conversation) {
    this.#conversation = conversation;
    conversation.followers.add(this.#subscriptions);
  }

  /** Sends a message. Throws on empty content, while a turn runs, and after `close`. */
  send<Response = never>(
    content: Content,
    options?: SendOptions<Response>,
  ): Turn<[Response] extends [never] ? Output : Parsed<Response, JsonValue>>;
  send(content: Content, options: SendOptions = {}): Turn<unknown> {
    return this.#submit(() => toJson('content', toParts(content)), options);
  }

  /**
   * Goes back to before `turn` and sends its message again, as one operation. Asked twice, it gives
   * the same new turn. If that fails or is cancelled, the old answer comes back.
   */
  regenerate(
    turn: number,
    options: Pick<SendOptions, 'signal' | 'ifBusy' | 'after'> = {},
  ): Turn<Output> {
    const checked = () => {
      checkKeys('options', options, ['signal', 'ifBusy', 'after']);
      turnNumber('turn', turn ?? null);
      return undefined;
    };
    return this.#submit(checked, { ...options, replace: turn }) as Turn<Output>;
  }

  /** The questions that wait for an `answer`, oldest first. */
  pending(): PendingQuestion[] {
    return JSON.parse(this.#conversation.use((raw) => raw.pending()));
  }

  /**
   * Answers a pending question, after any turn that is running. A yes runs the stored call once,
   * if its tool's rules still let it. The model goes on when its reply has no other question for
   * the user. The same answer again gives the same turn, and the opposite one is a `conflict`.
   */
  answer(id: string, verdict: Verdict, options: AnswerOptions = {}): Turn<Output> {
    checkKeys('options', options, ['by', 'as']);
    const [by, role] = [optional('by', options.by), optional('as', options.as)];
    const answer = [check('id', id, 'string'), refusalOf(verdict), by, role] as const;
    return this.#turn((raw) => raw.answer(...answer)) as Turn<Output>;
  }

  /**
   * Finishes the last turn if it was interrupted or failed, with no new message. A call that had
   * started is not run again. An unspent yes holds if nothing newer was sent and it is under 15
   * minutes old.
   */
  resume(): Turn<Output> | undefined {
    return this.#turn((raw) => raw.resume()) as Turn<Output> | undefined;
  }

  /** @internal What a server needs: see `sharing.rs` in core. */
  sharing() {
    return {
      adopt: () => this.#conversation.use((raw) => raw.adopt()),
      deliver: (number: number, ageMs: number, body: string) =>
        this.#turn((raw) => raw.deliver(number, ageMs, body)),
      saved: async () => this.#conversation.use((raw) => raw.saved()),
    };
  }

  /**
   * Delivers an event that is not the user speaking. A running turn takes it in before its next
   * model call; otherwise it gets a turn of its own. At most 32 may wait.
   */
  async sendTrigger(text: string): Promise<void> {
    check('text', text, 'string');
    await this.#conversation.use((raw) => raw.sendTrigger(text));
  }

  /**
   * Every step of every turn, from this call until `close` or the iterator's `return`.
   *
   * A slow reader gets pieces of text merged. One that falls 10,000 steps behind gets a `limit`
   * error.
   */
  subscribeSteps(): AsyncIterableIterator<Step> {
    return this.#conversation.use((_, stay) => this.#subscriptions.add(stay));
  }

  /** Whether no turn is running. */
  isIdle(): boolean {
    return this.#conversation.use((raw) => raw.isIdle());
  }

  /** Resolves at once when idle, otherwise when the running turn ends. */
  async waitForIdle(): Promise<void> {
    // Only a trap makes the wait fail, and a trap ends the turn too.
    await this.#conversation.use((raw) => raw.waitForIdle()).catch(() => {});
  }

  /**
   * Ends the running turn, if any, as `cancelled`. Text so far is kept. A running tool is
   * signalled, and recorded `unknown` unless it returns within 2 s. It also stops a `compact`.
   */
  cancelTurn(): void {
    this.#conversation.use((raw) => raw.cancelTurn());
  }

  /**
   * Cancels any turn, saves what is left, gives up the store's lease and ends all subscriptions.
   * It frees the chat's memory in the wasm, once no tool is running. The chat can still be read.
   *
   * It rejects if the store fails. The chat is closed all the same, and `historyBytes()` has what
   * was not saved.
   */
  close(): Promise<void> {
    return this.#conversation.close();
  }

  /** The configured id, otherwise a random UUID. */
  conversationId(): string {
    return this.#conversation.use((raw) => raw.conversationId());
  }

  /** The chat so far, oldest first, including the reply that is streaming. */
  transcript(): TranscriptEntry[] {
    return JSON.parse(this.#conversation.use((raw) => raw.transcript()));
  }

  /** The conversation as a screen shows it, live. Every call gives the same object. */
  view(): View {
    this.#view ??= view(this.#conversation);
    return this.#view;
  }

  /** The tokens used by all finished turns and compactions, and the size of the context now. */
  usage(): Usage {
    return JSON.parse(this.#conversation.use((raw) => raw.usage()));
  }

  /** The size of the context, in tokens, past which older turns are summarised, if they ever are. */
  compactsAt(): number | undefined {
    return this.#conversation.use((raw) => raw.compactsAt());
  }

  /** The values that are saved with the conversation. */
  state(): State {
    return new State((call) => this.#conversation.useValues(call));
  }

  /** The id of the flow's active stage, if there is a flow. */
  stage(): string | undefined {
    return this.#conversation.use((raw) => raw.stage());
  }

  /**
   * The history in the stores' format, which the native library and binary read too. It has what the
   * transcript shows and the record of tools that ran, and not the turns that were rewound.
   */
  historyBytes(): Uint8Array<ArrayBuffer> {
    return this.#conversation.use((raw) => raw.historyBytes());
  }

  /**
   * Swaps in a snapshot. Damaged bytes, a newer format or a running turn throw and change nothing.
   * No consent or `once` that was spent in this chat comes back.
   */
  setHistoryBytes(bytes: Uint8Array): void {
    check('bytes', bytes, 'Uint8Array');
    this.#conversation.use((raw) => raw.setHistoryBytes(bytes));
  }

  /** Erases the history, from the store too; during a turn, when that turn ends. */
  clearHistory(): void {
    this.#conversation.use((raw) => raw.clearHistory());
  }

  /** Summarises older turns for the model. `false` means too little history or a failed summary. */
  async compact(): Promise<boolean> {
    return this.tryCompact().catch(() => false);
  }

  /** As `compact`, but it rejects if the summary fails or is cancelled. */
  async tryCompact(): Promise<boolean> {
    return this.#conversation.use((raw) => raw.compact());
  }

  /** Sets the thinking level of the next turn only. `undefined` withdraws it. */
  setThinkingOverride(level: ThinkingLevel | undefined): void {
    const json = toJson('level', level);
    this.#conversation.use((raw) => raw.setThinkingOverride(json));
  }

  /** Sets the model of the next turn only. `undefined` withdraws it. A bad id fails that turn. */
  setModelOverride(model: string | undefined): void {
    const json = toJson('model', model);
    this.#conversation.use((raw) => raw.setModelOverride(json));
  }

  /**
   * Takes the conversation back to before `turn`, to edit or regenerate it. Triggers that came
   * since stay, and the model is told of tools that had already run.
   */
  async rewind(turn: number): Promise<void> {
    const json = toJson('turn', turn);
    await this.#conversation.use((raw) => raw.rewind(json));
  }

  /**
   * Shows one of a message's `versions`, with all that followed it, and has the conversation go on
   * from there. Tools that ran in any version stay run. It rejects while a turn runs.
   */
  async showVersion(turn: number): Promise<void> {
    const json = toJson('turn', turn);
    await this.#conversation.use((raw) => raw.showVersion(json));
  }

  /** Opens a copy of `historyBytes()` under a new id, with the same options and store. */
  async fork(): Promise<Chat<Output>> {
    return (await this.#conversation.fork(Chat.of)) as Chat<Output>;
  }

  /**
   * The calls that may or may not have taken effect: those recorded `unknown`, and those of a
   * guarded tool that gave up when cancelled. They never run again by themselves.
   */
  unsettled(): UnsettledCall[] {
    return JSON.parse(this.#conversation.use((raw) => raw.unsettled()));
  }

  /** Gives a call that is unsettled or failed its real outcome. The model is told in the next turn. */
  async settle(id: string, outcome: Settlement): Promise<void> {
    checkKeys('outcome', outcome, ['output', 'error']);
    if (Object.keys(outcome).length !== 1) {
      throw new TurnkeepError('invalid_input', '`outcome` needs either `output` or `error`');
    }
    check('id', id, 'string');
    const checked =
      'output' in outcome
        ? { output: toJson('outcome', outcome.output) }
        : { error: check('outcome.error', outcome.error, 'string') };
    await this.#conversation.use((raw) => raw.settle(id, checked));
  }

  #submit(content: () => string | undefined, options: SendOptions): Turn<unknown> {
    let json: [content: string | undefined, options: string, responseSchema: string | undefined];
    let own: Parser | undefined;
    try {
      checkKeys('options', options, [
        'signal',
        'ifBusy',
        'responseSchema',
        'id',
        'after',
        'replace',
      ]);
      if (options.signal !== undefined) check('signal', options.signal, 'AbortSignal');
      if (options.responseSchema !== undefined) {
        own = parser('responseSchema', 'answer', options.responseSchema, 'invalid_input');
      }
      const schema = own && toJson('responseSchema', own.jsonSchema);
      const [message, ifBusy, id] = [content(), options.ifBusy, optional('id', options.id)];
      const [after, replace] = [
        turnNumber('after', options.after),
        turnNumber('replace', options.replace),
      ];
      json = [message, toJson('options', { ifBusy, id, after, replace }), schema];
    } catch (error) {
      // Core never sees this message, which may be taking a yes back.
      this.#conversation.use((raw) => raw.supersede());
      throw error;
    }
    const turn = this.#turn((raw) => raw.send(...json, own?.parse), own) as Turn<unknown>;
    const { signal } = options;
    const cancel = () => turn.cancel();
    if (signal?.aborted) cancel();
    signal?.addEventListener('abort', cancel);
    void turn.result.then(() => signal?.removeEventListener('abort', cancel));
    return turn;
  }

  #turn(
    begin: (raw: Backing) => RawTurn | undefined,
    answer = this.#conversation.answerParser(),
  ): Turn<unknown> | undefined {
    return this.#conversation.use((raw, stay) => {
      // Only a closed chat has no `stay`, and for a closed chat `begin` throws.
      const turn = begin(raw);
      return turn && new Turn(turn, stay?.tenant as Tenant, answer);
    });
  }
}
