import { attempt } from "./attempt.js";
import { fromBase64, toBase64 } from "./bytes.js";

const unsaved = new Map(); // entries that localStorage refused

/** A site's token, agreed key and last client time. One entry, so that two tabs cannot mix theirs. */
export const siteStore = (name) => ({
  load: () =>
    attempt(() => {
      const { token, key, time } = JSON.parse(unsaved.get(name) ?? localStorage.getItem(name));
      const session = { token, credential: fromBase64(token), key: fromBase64(key), time };
      return token && session.key.length === 32 && Number.isSafeInteger(time + 1) ? session : null;
    }),
  save(token, key, time) {
    unsaved.set(name, JSON.stringify({ token, key: toBase64(key), time }));
    attempt(() => {
      localStorage.setItem(name, unsaved.get(name));
      unsaved.delete(name);
    });
  },
  clear() {
    unsaved.delete(name);
    attempt(() => localStorage.removeItem(name));
  },
});
