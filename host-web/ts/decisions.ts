import { check } from './check.js';
import { TurnkeepError } from './error.js';
import type { RawDecisions } from './generated/binding.js';
import type { DecisionSpec, ErrorInfo, Judgement, Line } from './generated/types.js';
import { toJson } from './json.js';
import type { Recipe } from './setup.js';
import { Standalone, stateOf } from './standalone.js';
import { State } from './state.js';
import type { Binding } from './wasm/instance.js';
import { visit } from './wasm/tenant.js';

/** What one {@link Decisions.ask} did. */
export interface Round {
  /** The ids that went to the judge. */
  asked: string[];
  /** The ids that it had already answered for this caller turn. */
  reused: string[];
  /** What was recorded, which leaves out the reused answers. */
  answers: Judgement[];
  /** How long the request took. Zero if there was none. */
  latencyMs: number;
  /** Why the request failed, or a question could not be put. */
  error?: ErrorInfo;
}

/** What some guards depend on. */
export interface DecisionScope {
  /** The ids of the questions that they name. */
  questions?: readonly string[];
  /** The state keys that they read. */
  reads?: readonly string[];
}

/** The states that belong to no chat. Any bank may write to them. */
const standalone = new WeakMap<State, Standalone>();

/**
 * A bank of named questions. Answers live in a {@link State} and hold for one caller turn, so any
 * number of conversations can share one bank. There is nothing to close.
 */
export class Decisions {
  readonly #recipe: Recipe;
  /** A bank holds nothing that changes, so each instance of the wasm can have its own copy. */
  readonly #raws = new WeakMap<Binding, RawDecisions>();
  readonly #bank: Record<string, DecisionSpec>;

  /** @internal */
  constructor(recipe: Recipe) {
    this.#recipe = recipe;
    this.#bank = JSON.parse(recipe.spec).decisions ?? {};
    visit((binding) => this.#raw(binding));
  }

  /** A state for one conversation's answers: empty, or with `values` such as a `snapshot()`. */
  newState(values: Record<string, unknown> = {}): State {
    const home = new Standalone();
    const state = new State((call) => home.use(call));
    standalone.set(state, home);
    for (const entry of Object.entries(check('values', values, 'object'))) state.set(...entry);
    return state;
  }

  /**
   * Asks the questions `ids` about `lines` in at most one request, and records the outcomes in
   * `state`. Undeclared ids are skipped, and answers for the caller's last line are reused.
   *
   * It rejects only for bad arguments. When the judge fails, the round has an `error` and its
   * questions are `unsure`, to be tried again by the next call.
   *
   * @param state From `newState()`. A chat's own is refused, since this would retire its answers.
   */
  async ask(
    ids: readonly string[],
    lines: readonly Line[],
    state: State = this.newState(),
  ): Promise<Round> {
    const home = standalone.get(state);
    if (!home) throw new TurnkeepError('invalid_input', '`state` must come from `newState()`');
    const json = [toJson('ids', ids), toJson('lines', lines)] as const;
    return JSON.parse(await home.use((raw, binding) => this.#raw(binding).ask(...json, raw)));
  }

  /** The answer to question `id` for the current caller turn, if it was asked. */
  answer(id: string, state: State): Judgement | undefined {
    check('id', id, 'string');
    const values = State.json(state);
    const json = visit((binding) => {
      const copy = stateOf(binding, values);
      const answer = this.#raw(binding).answer(id, copy);
      copy.free();
      return answer;
    });
    return json === undefined ? undefined : JSON.parse(json);
  }

  /** The declared questions that `scope` names, or that write a key it reads. */
  governing(scope: DecisionScope): string[] {
    const json = toJson('scope', scope);
    return JSON.parse(visit((binding) => this.#raw(binding).governing(json)));
  }

  /** The {@link governing} questions, and the standing ones. */
  select(scope: DecisionScope = {}): string[] {
    const json = toJson('scope', scope);
    return JSON.parse(visit((binding) => this.#raw(binding).select(json)));
  }

  /** A copy of all questions by id, as they were declared. */
  bank(): Record<string, DecisionSpec> {
    return structuredClone(this.#bank);
  }

  /** A copy of the question with this id. */
  get(id: string): DecisionSpec | undefined {
    return Object.hasOwn(this.#bank, id) ? structuredClone(this.#bank[id]) : undefined;
  }

  /** How many lines the judge reads. */
  historyLen(): number {
    return visit((binding) => this.#raw(binding).historyLen());
  }

  /** The judge's model, or `custom` for a function. */
  modelId(): string {
    return visit((binding) => this.#raw(binding).modelId());
  }

  #raw(binding: Binding): RawDecisions {
    const { spec, setup } = this.#recipe;
    const raw = this.#raws.get(binding) ?? binding.openDecisions(spec, setup);
    this.#raws.set(binding, raw);
    return raw;
  }
}
