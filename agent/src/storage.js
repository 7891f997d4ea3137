import { attempt } from "./attempt.js";
import { fromBase64, toBase64 } from "./bytes.js";
import { siteDatabase } from "./database.js";
import { importKey } from "./envelope.js";
import { fromJson, toJson } from "./json.js";

const REMOVAL_MS = 1000;
const unsaved = {}; // entries that localStorage refused
const latest = {}; // the sessions that this page used last, for while IndexedDB does not answer

const sessionOf = (token, key, rawKey) =>
  attempt(() => (token && key ? { token, credential: fromBase64(token), key, rawKey } : null));

/**
 * What a browser keeps for a site. IndexedDB has the token, and the key in a form that no script can export.
 * An entry in localStorage has the last client time, and when the site asked for deep probes. It also has the token and
 * the key's bytes until IndexedDB has taken them. Clearing either store ends the session.
 */
export function siteStore(name) {
  const database = siteDatabase(name);
  let isOutOfReach; // IndexedDB should have a session but does not answer, so no other may take its place

  const entry = () =>
    attempt(() => {
      const found = fromJson(unsaved[name] ?? localStorage.getItem(name));
      return Number.isSafeInteger(found.time + 1) ? found : null;
    });

  function setEntry(fields) {
    unsaved[name] = toJson(fields);
    attempt(() => {
      localStorage.setItem(name, unsaved[name]);
      delete unsaved[name];
    });
  }

  return {
    entry,
    setEntry,
    /** Opens the database while the signals are read, and notes what it held. */
    prepare(call) {
      const earlier = (call.earlier = {});
      database.peek().then((record) => (earlier.record = record));
    },

    async load(call) {
      const record = await database.read(call.databaseWaitMs);
      const found = entry();
      const rawKey = attempt(() => found.key && fromBase64(found.key));
      isOutOfReach = found && !rawKey && !record;
      if (rawKey?.length === 32) return sessionOf(found.token, await importKey(rawKey), rawKey);
      if (isOutOfReach) return latest[name];
      // Another tab's record shows at once, but its entry may take a moment.
      const isFresh = call.earlier.record && call.earlier.record.token !== record?.token;
      const isUsable = (found || isFresh) && record?.key instanceof CryptoKey;
      return (latest[name] = isUsable ? sessionOf(record.token, record.key) : null);
    },

    async save(token, { key, rawKey }, call, fields) {
      latest[name] = sessionOf(token, key);
      if (isOutOfReach) return;
      const isKept = (await database.write(call.databaseWaitMs, { token, key }))?.key;
      if (call.mayStore()) setEntry(isKept || !rawKey ? fields() : { token, key: toBase64(rawKey), ...fields() });
    },

    clear() {
      delete unsaved[name];
      delete latest[name];
      attempt(() => localStorage.removeItem(name));
      return database.remove(REMOVAL_MS);
    },
  };
}
