import { createHash } from 'node:crypto';

/** Seeded choices. Each actor has dice of its own, so that its choices do not depend on timing. */
export class Dice {
  #throws = 0;

  constructor(readonly seed: string) {}

  /** A whole number from 0 to below `limit`. */
  below(limit: number): number {
    return (
      createHash('md5')
        .update(`${this.seed} ${this.#throws++}`)
        .digest()
        .readUInt32LE() % limit
    );
  }

  oneIn(count: number): boolean {
    return this.below(count) === 0;
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)] as T;
  }

  fork(): Dice {
    return new Dice(`${this.seed}/${this.#throws++}`);
  }
}
