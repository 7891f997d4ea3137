import { NativePromise } from "./built-ins.js";
import { agreeKey, seal } from "./envelope.js";
import { withLock } from "./lock.js";
import { siteStore } from "./storage.js";
import { siteApi } from "./transport.js";

const MAX_ATTEMPTS = 3;
const DEEP_PROBES_MEMORY_MS = 3600_000; // so long a browser may go on with them after the site has turned them off

const now = () => Math.floor(Date.now()); // an old library's returns a Date

/** One site's dealings with the server: the first contact, the token, and recovery when either is refused. */
export function siteClient(urls, publicKey, builtInKey) {
  const name = `tracio:${publicKey}`;
  const store = siteStore(name);
  let serverKey = builtInKey;
  let deepAskedAt;
  let failures = 0;

  const api = () => siteApi(urls[failures % urls.length], publicKey);

  /** Goes on to the next URL if one is blocked or down, and stays there for later calls. */
  async function atAnyUrl(signal, ask) {
    for (let tried = 0; ; ) {
      try {
        return await ask(tried);
      } catch (error) {
        if (error.code !== "network" && !(error.status >= 500)) throw error;
        failures++;
        if (++tried === urls.length || signal.aborted) throw error;
      }
    }
  }

  async function firstContact(signal) {
    serverKey ??= await api().serverKey(signal);
    return agreeKey(publicKey, serverKey);
  }

  function wantsDeepProbes() {
    deepAskedAt ??= store.entry()?.deepAskedAt;
    return Math.abs(now() - deepAskedAt) < DEEP_PROBES_MEMORY_MS;
  }

  /**
   * Sends one envelope, and keeps the answer's token unless forget() was called meanwhile.
   * Resolves to null if the site wants the deep probes first.
   */
  async function send(session, records, call) {
    const times = () => ({ time: Math.max(now(), (store.entry()?.time ?? 0) + 1), deepAskedAt });
    const { time } = times();
    if (session.token && call.mayStore()) store.setEntry({ ...store.entry(), time, deepAskedAt });
    const { token, ...result } = await api().identify(await seal(publicKey, session, time, records), call);
    if (!result.event_id) {
      deepAskedAt = now();
      return null;
    }
    const isUnsaved = token || (session.token && session.rawKey);
    if (isUnsaved && call.mayStore()) await store.save(token ?? session.token, session, call, times);
    return result;
  }

  /** `agreed` is a first contact's session, if one was made ahead. */
  async function identifyHere(agreed, records, call) {
    let refusedToken;
    for (let attempts = 1; ; attempts++) {
      let session;
      async function hasSession() {
        session = await store.load(call);
        if (session?.token === refusedToken) session = null;
        return session;
      }
      try {
        if (!(await hasSession())) {
          // Each first contact makes a storage of its own, so one tab makes it and the others use its token.
          const result = await withLock(name, call.lockWaitMs, async () =>
            (await hasSession()) ? null : send(agreed ?? (await firstContact(call.signal)), records, call),
          );
          if (!session) return result;
        }
        return await send(session, records, call);
      } catch (error) {
        if (attempts === MAX_ATTEMPTS) throw error;
        if (error.code === "key_unknown") serverKey = agreed = null;
        // A damaged key shows only as an envelope that the server cannot open.
        else if (session && /^(token|envelope)_invalid$/.test(error.code)) refusedToken = session.token;
        else throw error;
      }
    }
  }

  /** The work that can overlap with reading the signals. */
  function prepare(call) {
    store.prepare(call);
    return store.entry() ? null : atAnyUrl(call.signal, () => firstContact(call.signal));
  }

  // Each URL gets a request of its own: the last one may have arrived, and its copy would be a replay.
  const identify = (agreed, records, call) =>
    atAnyUrl(call.signal, (tried) => identifyHere(tried ? null : agreed, records, call));

  // Only the server can remove its cookie.
  const forget = async () => (await NativePromise.all([store.clear(), api().forget()]))[1];

  return { wantsDeepProbes, prepare, identify, forget };
}
