import { attempt } from "./attempt.js";
import { fromBase64, toBase64 } from "./bytes.js";
import { fromJson, toJson } from "./json.js";

const unsaved = {}; // entries that localStorage refused

/** A site's token, agreed key, last client time, and when it asked for deep probes. One entry, so tabs cannot mix. */
export const siteStore = (name) => ({
  load: () =>
    attempt(() => {
      const { token, key, time, deepAskedAt } = fromJson(unsaved[name] ?? localStorage.getItem(name));
      const session = { token, credential: fromBase64(token), key: fromBase64(key), time, deepAskedAt };
      return token && session.key.length === 32 && Number.isSafeInteger(time + 1) ? session : null;
    }),
  save(token, key, time, deepAskedAt) {
    unsaved[name] = toJson({ token, key: toBase64(key), time, deepAskedAt });
    attempt(() => {
      localStorage.setItem(name, unsaved[name]);
      delete unsaved[name];
    });
  },
  clear() {
    delete unsaved[name];
    attempt(() => localStorage.removeItem(name));
  },
});
