import { link } from '../generated/link.js';
import { concat } from '../stores/shared.js';
import { type Weak, weak } from '../weak.js';
import type { Tenant } from './tenant.js';

/** @internal The exports of one instance. */
export type Binding = ReturnType<typeof link>;

let latest: Instance;

/**
 * @internal One instance of the wasm, which all chats share until a trap. That leaks memory, so
 * the instance is then retired: it takes no new tenants, and the rest leave as they come to rest.
 */
export class Instance {
  readonly binding: Binding;
  isRetired = false;
  /** Set after a trap that may have damaged what its tenants share. */
  isBroken = false;

  readonly #module: WebAssembly.Module;
  readonly #globals: object;
  readonly #memory: WebAssembly.Memory;
  readonly #tenants = new Set<Weak<Tenant>>();
  #pruneAt = 1000;

  /** New tenants go to an instance of `module`. Those of a smaller build stay where they are. */
  static use(module: WebAssembly.Module, globals: object): void {
    latest = new Instance(module, globals);
  }

  /** The instance that takes new tenants. */
  static current(): Instance {
    if (latest.isRetired) latest = new Instance(latest.#module, latest.#globals);
    return latest;
  }

  private constructor(module: WebAssembly.Module, globals: object) {
    [this.#module, this.#globals] = [module, globals];
    const registry = globalThis.FinalizationRegistry && registryOf(this);
    this.binding = link({ ...globals, FinalizationRegistry: registry });
    this.#memory = this.binding.initSync({ module }).memory;
  }

  /** Keeps a weak reference to `tenant`, and gives the function that drops it. */
  add(tenant: Tenant): () => void {
    if (this.#tenants.size > this.#pruneAt) this.#pruneAt = 1000 + 2 * this.tenants().length;
    const known = weak(tenant);
    this.#tenants.add(known);
    return () => this.#tenants.delete(known);
  }

  tenants(): Tenant[] {
    for (const known of this.#tenants) if (!known.deref()) this.#tenants.delete(known);
    return [...this.#tenants].flatMap((known) => known.deref() ?? []);
  }

  /** A copy of the history whose bytes are kept at `address`. It works after any trap. */
  history(address: number): Uint8Array<ArrayBuffer> {
    const { historyStart, historyLength } = this.binding;
    const memory = this.#memory.buffer;
    const part = (isSecond: boolean) =>
      new Uint8Array(memory, historyStart(address, isSecond), historyLength(address, isSecond));
    return concat([part(false), part(true)]);
  }
}

/** A registry for the glue, which frees collected objects where no tenant could catch a trap. */
function registryOf(instance: Instance) {
  return class extends FinalizationRegistry<unknown> {
    constructor(free: (held: unknown) => void) {
      super((held) => {
        try {
          if (!instance.isRetired) free(held);
        } catch {
          instance.isRetired = true;
        }
      });
    }
  };
}
