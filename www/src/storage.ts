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
