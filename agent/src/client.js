import { agreeKey, seal } from "./envelope.js";
import { siteStore } from "./storage.js";
import { siteApi } from "./transport.js";

const MAX_ATTEMPTS = 3;
const DEEP_PROBES_MEMORY_MS = 3600_000; // so long a browser may go on with them after the site has turned them off

const now = () => Math.floor(Date.now()); // an old library's returns a Date

/** One site's dealings with the server: the first contact, the token, and recovery when either is refused. */
export function siteClient(urls, publicKey, builtInKey) {
  const store = siteStore(`tracio:${publicKey}`);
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
    deepAskedAt ??= store.load()?.deepAskedAt;
    return Math.abs(now() - deepAskedAt) < DEEP_PROBES_MEMORY_MS;
  }

  /**
   * Sends one envelope, and keeps the answer's token unless forget() was called meanwhile.
   * Resolves to null if the site wants the deep probes first.
   */
  async function send(session, records, call) {
    const nextTime = () => Math.max(now(), (store.load()?.time ?? 0) + 1);
    const time = nextTime();
    if (session.token && call.mayStore()) store.save(session.token, session.key, time, deepAskedAt);
    const { token, ...result } = await api().identify(await seal(publicKey, session, time, records), call);
    if (!result.event_id) {
      deepAskedAt = now();
      return null;
    }
    if (token && call.mayStore()) store.save(token, session.key, nextTime(), deepAskedAt);
    return result;
  }

  const findSession = (signal) => store.load() ?? firstContact(signal);

  async function identifyHere(session, records, call) {
    for (let attempts = 1; ; attempts++) {
      try {
        return await send(session, records, call);
      } catch (error) {
        if (attempts === MAX_ATTEMPTS) throw error;
        if (error.code === "key_unknown") serverKey = null;
        else if (error.code === "token_invalid") store.clear();
        // A damaged entry shows only as an envelope that the server cannot open.
        else if (!session.token || error.code !== "envelope_invalid") throw error;
        session = await firstContact(call.signal);
      }
    }
  }

  const openSession = (signal) => atAnyUrl(signal, () => findSession(signal));

  // Each URL gets a request of its own: the last one may have arrived, and its copy would be a replay.
  const identify = (session, records, call) =>
    atAnyUrl(call.signal, async (tried) => identifyHere(tried ? await findSession(call.signal) : session, records, call));

  function forget() {
    store.clear();
    // Only the server can remove its cookie.
    return api().forget();
  }

  return { wantsDeepProbes, openSession, identify, forget };
}
