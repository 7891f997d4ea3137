// The plug-in's half for Better Auth's client. client.d.mts describes it.
import { start } from "../index.mjs";

const TIMEOUT_MS = 5000;
const DECIDED =
  /\/(sign-(up|in)\/|two-factor\/verify|one-tap\/|forget-password\/)|(password-reset|verify(-email|-authentication)?)$/;

export function tracioClient({ publicKey, endpoint, onSecondFactor = (url) => location.assign(url) }) {
  const agent = start({ publicKey, endpoint, watch: true });
  const hooks = {
    async onRequest({ url, headers }) {
      if (!globalThis.document || !DECIDED.test(String(url).split("?")[0])) return;
      const result = await agent.get({ timeoutMs: TIMEOUT_MS }).catch(() => null);
      headers.set("X-Tracio-Event", result?.event_id ?? "");
    },
    async onError({ error, request }) {
      const isResent = String(request.url).endsWith("/tracio/resume");
      if (globalThis.document && error.code === "SECOND_FACTOR_REQUIRED" && !isResent) await onSecondFactor(error.url);
    },
  };
  return {
    id: "tracio",
    fetchPlugins: [{ id: "tracio", name: "tracio", hooks }],
    atomListeners: [{ matcher: (path) => path === "/tracio/verify-code", signal: "$sessionSignal" }],
    pathMethods: { "/tracio/resume": "POST" },
  };
}
