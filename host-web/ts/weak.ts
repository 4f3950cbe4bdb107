/** @internal A reference that does not keep its target alive. */
export interface Weak<T> {
  deref(): T | undefined;
}

/** @internal Some edge runtimes lack `WeakRef`. They free nothing that is not closed anyway. */
export function weak<T extends object>(target: T): Weak<T> {
  return typeof WeakRef === 'undefined' ? { deref: () => target } : new WeakRef(target);
}
