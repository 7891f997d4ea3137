import { NativePromise } from "./built-ins.js";
import { siteClient } from "./client.js";
import { TracioError } from "./errors.js";
import { readInput, watchInput } from "./input/index.js";
import { getOptions, startOptions } from "./options.js";
import { requireRealPage } from "./page.js";
import { collectProbes, startProbes } from "./probes/index.js";
import { whenShown } from "./shown.js";
import { collectSignals } from "./sources/index.js";

const SOURCE_DEADLINE_MS = 1000;
const DATABASE_WAIT_MS = 1000;
const MAX_URL_CHARS = 2000;

async function identify(client, context, call) {
  let isDeep = client.wantsDeepProbes();
  startProbes(isDeep);
  const [agreed, tiers] = await NativePromise.all([client.prepare(call), collectSignals(call.deadlineMs)]);
  const records = [tiers[0], tiers[1], { ...tiers[2], ...context }];
  for (; ; isDeep = true) {
    const probes = { ...(await collectProbes(isDeep, call.deadlineMs)), ...(call.watch && readInput()) };
    const result = await client.identify(agreed, [...records, probes], { ...call, isDeep });
    if (result) return call.details ? { ...result, signals: { ...tiers[0], ...tiers[1], ...tiers[2] }, probes } : result;
  }
}

export function start(options) {
  const { publicKey, urls, watch } = startOptions(options);
  if (watch) watchInput();
  // BUILT_IN_KEY comes from the wrapper in build.js. It is null unless a tracio server served this script.
  const client = siteClient(urls, publicKey, BUILT_IN_KEY);
  let forgotten = 0;
  let previousCall;

  async function get(options) {
    const { linkedId, tags, timeoutMs, details } = getOptions(options);
    if (!globalThis.isSecureContext) {
      throw new TracioError("insecure_context", "tracio needs a secure context: a page on HTTPS or localhost");
    }
    requireRealPage();
    const generation = forgotten;
    if (document.prerendering) await whenShown();
    const url = location.href.split("#")[0].slice(0, MAX_URL_CHARS);
    const context = { linked_id: linkedId ?? undefined, tags: tags ?? undefined, url };
    const aborter = new AbortController();
    const call = {
      details,
      watch,
      signal: aborter.signal,
      deadlineMs: Math.min(SOURCE_DEADLINE_MS, timeoutMs / 2),
      databaseWaitMs: Math.min(DATABASE_WAIT_MS, timeoutMs / 4),
      lockWaitMs: timeoutMs / 2,
      mayStore: () => generation === forgotten,
    };
    let timer;
    const timeout = new NativePromise((_, reject) => {
      timer = setTimeout(() => {
        reject(new TracioError("timeout", `no answer within ${timeoutMs} ms`));
        aborter.abort();
      }, timeoutMs);
    });
    // Calls take turns, so that they share one token and their times reach the server in order.
    const turn = NativePromise.allSettled([previousCall]).then(() => identify(client, context, call));
    previousCall = NativePromise.race([timeout, turn]).finally(() => clearTimeout(timer));
    return previousCall;
  }

  function forget() {
    forgotten++;
    return client.forget();
  }

  return { get, forget };
}
