import { agreeKey, seal } from "./envelope.js";
import { siteStore } from "./storage.js";
import { siteApi } from "./transport.js";

const MAX_ATTEMPTS = 3;

/** One site's dealings with the server: the first contact, the token, and recovery when either is refused. */
export function siteClient(endpoint, publicKey, builtInKey) {
  const api = siteApi(endpoint, publicKey);
  const store = siteStore(`tracio:${publicKey}`);
  let serverKey = builtInKey;

  async function firstContact(signal) {
    serverKey ??= await api.serverKey(signal);
    return agreeKey(publicKey, serverKey);
  }

  /** Sends one envelope, and keeps the answer's token unless forget() was called meanwhile. */
  async function send(session, records, call) {
    const nextTime = () => Math.max(Math.floor(Date.now()), (store.load()?.time ?? 0) + 1);
    const time = nextTime();
    if (session.token && call.mayStore()) store.save(session.token, session.key, time);
    const { token, ...result } = await api.identify(await seal(publicKey, session, time, records), call);
    if (token && call.mayStore()) store.save(token, session.key, nextTime());
    return result;
  }

  const openSession = (signal) => store.load() ?? firstContact(signal);

  async function identify(session, records, call) {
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

  function forget() {
    store.clear();
    // Only the server can remove its cookie.
    return api.forget();
  }

  return { openSession, identify, forget };
}
