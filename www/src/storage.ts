// `localStorage` throws where a site may not store data. The page then works without a memory.

export function recall(key: string): string | undefined {
  try {
    return localStorage.getItem(`turnkeep.${key}`) ?? undefined;
  } catch {
    return undefined;
  }
}

/** Stores `value`, or forgets the key if there is none. */
export function remember(key: string, value: string | undefined): void {
  try {
    if (value === undefined) localStorage.removeItem(`turnkeep.${key}`);
    else localStorage.setItem(`turnkeep.${key}`, value);
  } catch (error) {
    console.warn(`the ${key} could not be remembered`, error);
  }
}

/** The rest of each stored key that begins with `prefix`. */
export function recallKeys(prefix: string): string[] {
  const start = `turnkeep.${prefix}`;
  try {
    return Object.keys(localStorage).flatMap((key) =>
      key.startsWith(start) ? [key.slice(start.length)] : [],
    );
  } catch {
    return [];
  }
}

/** Calls `run` when another tab changes a key that begins with `prefix`, or clears them all. */
export function onStored(prefix: string, run: (rest?: string) => void, signal?: AbortSignal): void {
  const start = `turnkeep.${prefix}`;
  const hear = ({ key }: StorageEvent) => {
    if (key === null || key.startsWith(start)) run(key?.slice(start.length));
  };
  addEventListener('storage', hear, { signal });
}

let hasAsked = false;

/** Asks the browser not to evict our data when the disk runs low. Firefox asks the visitor in turn. */
export function askToPersist(): void {
  if (!hasAsked) navigator.storage?.persist?.().catch(console.warn);
  hasAsked = true;
}
