// Tool names exactly as the native library makes them, so that rules and questions carry over.

const MAX_LENGTH = 128;

/** @internal Gives a valid and distinct name for each of the names that are wished for. */
export function assignNames(wishes: string[]): string[] {
  // A name that needs no change is never given to another tool, which would take over its rule.
  const [reserved, given] = [new Set(wishes), new Set<string>()];
  return wishes.map((wish) => {
    const valid = wish.replace(/[^\w.-]/gu, '_').replace(/^(?![a-zA-Z_])/, '_');
    for (let number = 1; ; number++) {
      const suffix = number === 1 ? '' : `_${number}`;
      const name = valid.slice(0, MAX_LENGTH - suffix.length) + suffix;
      if (given.has(name) || (name !== wish && reserved.has(name))) continue;
      given.add(name);
      return name;
    }
  });
}
