import { useSyncExternalStore } from 'preact/compat';

/** A value that outlasts the components that draw it. */
export function sharedValue<T>(value: T) {
  const readers = new Set<(value: T) => void>();
  const get = () => value;
  function subscribe(run: (value: T) => void) {
    readers.add(run);
    run(value);
    return () => void readers.delete(run);
  }
  function set(next: T) {
    value = next;
    for (const run of readers) run(value);
  }
  return { get, set, subscribe, use: () => useSyncExternalStore(subscribe, get) };
}
