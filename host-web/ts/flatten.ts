/**
 * @internal A copy of `value` that also has the fields and getters that it inherits, and those of
 * its methods that are `named`. A spread or JSON would drop them, and a guard among them.
 */
export function flatten<T extends object>(value: T, named: readonly string[] = []): T {
  const copy = { ...value };
  let parent = Object.getPrototypeOf(value);
  for (; parent && parent !== Object.prototype; parent = Object.getPrototypeOf(parent)) {
    for (const [key, it] of Object.entries(Object.getOwnPropertyDescriptors(parent))) {
      const counts = it.enumerable || it.get || named.includes(key);
      if (counts && key !== '__proto__') copy[key as keyof T] = value[key as keyof T];
    }
  }
  return copy;
}
