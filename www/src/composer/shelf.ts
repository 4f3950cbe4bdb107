// Keeps the parts of drafts that are too large for `localStorage`, in an IndexedDB of their own.

let opening: Promise<IDBDatabase> | undefined;

function open(): Promise<IDBDatabase> {
  return new Promise((resolve, reject) => {
    const request = indexedDB.open('turnkeep-drafts');
    request.onupgradeneeded = () => request.result.createObjectStore('parts');
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });
}

/** Makes one request, and gives its result once that is committed. */
async function ask<T>(mode: IDBTransactionMode, make: (parts: IDBObjectStore) => IDBRequest<T>) {
  opening ??= open();
  const transaction = (await opening).transaction('parts', mode);
  const request = make(transaction.objectStore('parts'));
  return new Promise<T>((resolve, reject) => {
    transaction.oncomplete = () => resolve(request.result);
    transaction.onabort = () => reject(transaction.error);
  });
}

/** Each part is under the id of its conversation and a key. */
export const shelf = {
  get: <T>(id: string, key: string) =>
    ask<T | undefined>('readonly', (parts) => parts.get([id, key])),
  put: (id: string, key: string, value: unknown) =>
    ask('readwrite', (parts) => parts.put(value, [id, key])),
  delete: (id: string, key: string) => ask('readwrite', (parts) => parts.delete([id, key])),
};
