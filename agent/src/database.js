import { NativePromise } from "./built-ins.js";
import { within } from "./within.js";

const STORE = "session";

/** Resolves to the one record after any write, or to null if IndexedDB is denied or fails. It may also never resolve. */
const transact = (name, record) =>
  new NativePromise((resolve, reject) => {
    const opening = indexedDB.open(name);
    opening.onerror = reject;
    opening.onupgradeneeded = () => opening.result.createObjectStore(STORE);
    opening.onsuccess = () => resolve(opening.result);
  })
    .then((database) =>
      new NativePromise((resolve, reject) => {
        const transaction = database.transaction(STORE, record ? "readwrite" : "readonly");
        const store = transaction.objectStore(STORE);
        if (record) store.put(record, 0);
        // Even after a write: WebKit reads a key as null where it cannot reach the system's keychain.
        const reading = store.get(0);
        transaction.oncomplete = () => resolve(reading.result ?? {});
        transaction.onabort = reject;
        // An open connection would block forget(), and keep the page out of the back-forward cache.
      }).finally(() => database.close()),
    )
    .catch(() => null);

const overdue = {}; // by name: whether a request has outlasted its time, and is still unanswered

/** A database of one record. While it hangs, only one request waits for it. */
export function siteDatabase(name) {
  async function ask(ms, request) {
    if (overdue[name]) return null;
    let answer;
    const answered = request().then((found) => {
      answer = found;
      overdue[name] = false;
    });
    await within(ms, answered);
    if (answer === undefined) overdue[name] = true;
    return answer ?? null;
  }

  return {
    peek: () => transact(name),
    read: (ms) => ask(ms, () => transact(name)),
    write: (ms, record) => ask(ms, () => transact(name, record)),
    remove: (ms) =>
      within(
        ms,
        new NativePromise((resolve) => {
          const deleting = indexedDB.deleteDatabase(name);
          deleting.onsuccess = deleting.onerror = resolve;
        }).catch(() => {}),
      ),
  };
}
