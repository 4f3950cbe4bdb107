import { useSyncExternalStore } from 'preact/compat';

/** A value that outlasts the components that draw it. */
export function sharedValue<T>(value: T) {
  const readers = new Set<() => void>();
  const get = () => value;
  function subscribe(run: () => void) {
    readers.add(run);
    return () => void readers.delete(run);
  }
  function set(next: T) {
    value = next;
    for (const run of readers) run();
  }
  return { get, set, use: () => useSyncExternalStore(subscribe, get) };
}
