import type { Chat } from '../chat.js';
import { describe, TurnkeepError } from '../error.js';
import type { RawTask } from '../generated/binding.js';
import { type Binding, Instance } from './instance.js';

/**
 * Traps that can strike anywhere, even inside the allocator, and so may damage every tenant. A
 * panic or a lack of memory stops Rust between allocations.
 */
const OVERFLOW = /stack|recursion|out of bounds/i;
/** As arguments these take 96 kB of stack, which is more than a call into the wasm needs. */
const STACK_PROBE = Array<undefined>(12_288).fill(undefined);

let current: Tenant | undefined;

/**
 * @internal What one chat has in an instance of the wasm. Every call into the wasm is made for a
 * tenant, so that a trap stops that one alone: its locks may be taken and its data half changed,
 * and none of its code runs again.
 */
export class Tenant {
  readonly instance = Instance.current();
  /** The chat that the tenant's tools get in their context. */
  chat: Chat | undefined;
  /** Set by a trap. */
  failure: TurnkeepError | undefined;
  /** The message of the panic that is about to trap. */
  panic: string | undefined;

  /** For each task, the function that wakes it. */
  readonly #tasks = new Set<() => void>();
  readonly #stops = new Set<() => void>();
  #depth = 0;
  #leave: (() => void) | undefined;
  #forget: (() => void) | undefined;

  /** The tenant whose call into the wasm is under way. */
  static current(): Tenant {
    return current as Tenant;
  }

  /** Calls into the wasm, from a stack that is known to be short. A trap throws `failure`. */
  run<T>(call: (binding: Binding) => T): T {
    if (this.failure) throw this.failure;
    const outer = current;
    current = this;
    this.#depth += 1;
    try {
      return call(this.instance.binding);
    } catch (error) {
      throw error instanceof TurnkeepError ? error : this.#trapped(error);
    } finally {
      this.#depth -= 1;
      current = outer;
    }
  }

  /** As `run`, for a call that means nothing after a trap. */
  attempt<T>(call: (binding: Binding) => T): T | undefined {
    try {
      return this.run(call);
    } catch (error) {
      if (error !== this.failure) throw error;
    }
  }

  /**
   * As `run`, but also after a trap. It gives nothing if the call traps, as on a lock left taken.
   */
  rescue<T>(call: (binding: Binding) => T): T | undefined {
    try {
      return this.instance.isBroken ? undefined : call(this.instance.binding);
    } catch {
      return undefined;
    }
  }

  /** Polls `task` to its end. Being an async function, it stays in its caller's async context. */
  async drive(task: RawTask): Promise<unknown> {
    let resume = () => {};
    const sleep = (resolve: () => void) => {
      resume = resolve;
    };
    const [wake, poll] = [() => resume(), () => task.poll()];
    this.#tasks.add(wake);
    try {
      await undefined;
      this.run(() => task.start(wake));
      for (;;) {
        const woken = new Promise<void>(sleep);
        if (this.run(poll)) return this.run(() => task.outcome());
        // A trap during the poll has resolved `woken` already, so this cannot hang.
        await woken;
      }
    } finally {
      this.#tasks.delete(wake);
      this.review();
    }
  }

  /** Has `stop` called after a trap. Gives the function that takes this back. */
  onTrap(stop: () => void): () => void {
    this.#stops.add(stop);
    if (this.failure) this.#reviewSoon();
    return () => this.#stops.delete(stop);
  }

  /** Has `leave` called once: after a trap, or when at rest in an instance that is retired. */
  onLeave(leave: (() => void) | undefined): void {
    this.#leave = leave;
    this.#forget ??= this.instance.add(this);
    if (this.instance.isRetired) this.#reviewSoon();
  }

  /** Takes the tenant off its instance, without calling `leave`. */
  end(): void {
    this.#leave = undefined;
    this.#forget?.();
  }

  /** Does now what `onLeave` and `onTrap` ask for, if it is due. */
  review(): void {
    if (!this.instance.isRetired) return;
    if (!this.failure && (this.#tasks.size > 0 || this.#depth > 0)) return;
    const leave = this.#leave;
    if (leave) this.end();
    leave?.();
    for (const stop of this.failure ? this.#stops : []) {
      this.#stops.delete(stop);
      stop();
    }
  }

  #reviewSoon(): void {
    void Promise.resolve().then(() => this.review());
  }

  #trapped(cause: unknown): TurnkeepError {
    if (this.failure) return this.failure;
    const said = describe(cause);
    const why = this.panic ?? (/unreachable/i.test(said) ? 'out of memory' : said);
    const message = `turnkeep's wasm stopped (${why}); send a message to go on`;
    const failure = new TurnkeepError('interrupted', message, { cause });

    const { instance } = this;
    instance.isRetired = true;
    instance.isBroken ||= OVERFLOW.test(said);
    for (const tenant of new Set([this, ...instance.tenants()])) {
      if (tenant === this || instance.isBroken) {
        tenant.failure ??= failure;
        // The tasks wake before the review, so that the chat is saved in its own async context.
        for (const wake of tenant.#tasks) wake();
      }
      tenant.#reviewSoon();
    }
    return failure;
  }
}

/**
 * @internal Throws the usual `RangeError` if the application has left too little stack for a call
 * into the wasm, where it would be a trap.
 */
export function checkStack(): void {
  Reflect.apply(Function.prototype, undefined, STACK_PROBE);
}

/** @internal Makes a call that leaves nothing in the wasm. */
export function visit<T>(call: (binding: Binding) => T): T {
  checkStack();
  return new Tenant().run(call);
}
