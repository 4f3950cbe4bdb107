/** @internal A reference that does not keep its target alive. */
export interface Weak<T> {
  deref(): T | undefined;
}

/**
 * @internal Where an edge runtime lacks `WeakRef` the reference is strong, and only `close` frees.
 */
export function weak<T extends object>(target: T): Weak<T> {
  return typeof WeakRef === 'undefined' ? { deref: () => target } : new WeakRef(target);
}
