import { attempt } from "./attempt.js";
import { TracioError } from "./errors.js";
import { fromJson } from "./json.js";
import { some } from "./lists.js";

// Firewalls refuse a POST without a type that they know. This one needs no preflight.
const POST = { method: "POST", credentials: "include", headers: { "Content-Type": "text/plain" } };

async function request(url, options, ...expectedFields) {
  let response, text;
  try {
    response = await fetch(url, options);
    text = await response.text();
  } catch {
    // A browser hides the server's refusal of an origin from the page, so it looks like any other failure.
    const refused = `or the site does not list the origin ${location.origin}: see \`tracio site set --origin\``;
    throw new TracioError("network", `${url} is unreachable or blocked, ${refused}`);
  }
  const body = attempt(() => fromJson(text));
  if (response.ok && some(expectedFields, (field) => body?.[field])) return { body, headers: response.headers };
  const { code = "network", message = `${url} did not answer as a tracio server` } = body?.error ?? {};
  throw new TracioError(code, message, response.status);
}

function stageTimes(headers) {
  const stages = (headers.get("Server-Timing") ?? "").matchAll(/(\w+);\s*dur=([\d.]+)/g);
  const times = {};
  for (const [, stage, ms] of stages) times[stage] = Number(ms);
  return times;
}

/** The server's routes, for one site. */
export function siteApi(endpoint, publicKey) {
  const root = endpoint.replace(/\/*$/, "/v1");
  const siteUrl = (route) => `${root}/${route}?key=${encodeURIComponent(publicKey)}`;
  return {
    async serverKey(signal) {
      return (await request(`${root}/keys`, { signal, cache: "no-cache" }, "public_key")).body;
    },
    async identify(envelope, { details, signal, isDeep }) {
      // To `probes=default`, a site that wants the deep ones answers with `deep_probes` and makes no event.
      const url = siteUrl("identify") + (isDeep ? "" : "&probes=default") + (details ? "&timing=1" : "");
      const expected = isDeep ? ["event_id"] : ["event_id", "deep_probes"];
      const { body, headers } = await request(url, { ...POST, body: envelope, signal }, ...expected);
      return details ? { ...body, timings: stageTimes(headers) } : body;
    },
    forget: () =>
      fetch(siteUrl("forget"), { ...POST, keepalive: true }).then(
        (response) => response.ok,
        () => false,
      ),
  };
}
