import { describe, TurnkeepError } from '../error.js';

/** The two object stores, inside one transaction. */
export interface Tables {
  /** By id: a conversation's revision, and how many chunks it has. */
  heads: IDBObjectStore;
  /** By `[id, number]`: the bytes of each write, so that an append rewrites nothing. */
  chunks: IDBObjectStore;
}

/** An IndexedDB database that opens on first use, and again after the browser has closed it. */
export class Database {
  readonly #name: string;
  #connection: Promise<IDBDatabase> | undefined;

  constructor(name: string) {
    this.#name = name;
  }

  /** Does `work` in one transaction, and resolves once that is on disk. */
  async transact<T>(mode: IDBTransactionMode, work: (tables: Tables) => Promise<T>): Promise<T> {
    try {
      this.#connection ??= this.#open();
      const database = await this.#connection;
      const transaction = database.transaction(['heads', 'chunks'], mode, { durability: 'strict' });
      const [value] = await Promise.all([attempt(transaction, work), committed(transaction)]);
      return value;
    } catch (cause) {
      if (cause instanceof TurnkeepError) throw cause;
      this.#forget();
      const advice = 'check that this site may store data, and that the disk has room';
      throw new TurnkeepError('store', `IndexedDB failed (${describe(cause)}); ${advice}`, {
        cause,
      });
    }
  }

  async #open(): Promise<IDBDatabase> {
    const request = indexedDB.open(this.#name, 1);
    request.onupgradeneeded = () => {
      request.result.createObjectStore('heads');
      request.result.createObjectStore('chunks');
    };
    const database = await result(request);
    // Staying open would block another tab that upgrades or deletes the database.
    database.onversionchange = database.onclose = () => this.#forget();
    return database;
  }

  #forget(): void {
    this.#connection?.then((database) => database.close()).catch(() => {});
    this.#connection = undefined;
  }
}

/** The result of an IndexedDB request. */
export function result<T>(request: IDBRequest<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** Left alone, a transaction would commit the half of `work` that came before an error. */
async function attempt<T>(transaction: IDBTransaction, work: (tables: Tables) => Promise<T>) {
  try {
    const [heads, chunks] = [transaction.objectStore('heads'), transaction.objectStore('chunks')];
    return await work({ heads, chunks });
  } catch (error) {
    if (!transaction.error) transaction.abort();
    throw error;
  }
}

function committed(transaction: IDBTransaction): Promise<void> {
  return new Promise((resolve, reject) => {
    transaction.oncomplete = () => resolve();
    transaction.onabort = () => reject(transaction.error);
  });
}
