import { attempt } from "./attempt.js";
import { TracioError } from "./errors.js";
import { toJson } from "./json.js";
import { some } from "./lists.js";
import { number, string } from "./types.js";

const SCRIPT_ENDPOINT = /^(.*)\/v1\/agent\.js([?#]|$)/.exec(globalThis.document?.currentScript?.src)?.[1];

const DEFAULT_TIMEOUT_MS = 10000;
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

function check(condition, message) {
  if (!condition) throw new TracioError("invalid_argument", message);
}

function warnOf(unknown) {
  for (const name of Object.keys(unknown)) console.warn(`tracio: the option "${name}" is unknown, and has no effect`);
}

// `apiKey`, `endpoints`, `tag` and `timeout` are the names in Fingerprint's agent.
export function startOptions(options) {
  const { apiKey, publicKey = apiKey, endpoint = SCRIPT_ENDPOINT, endpoints = endpoint, watch, ...unknown } =
    options ?? {};
  const urls = Array.isArray(endpoints) ? [...endpoints] : [endpoints];
  warnOf(unknown);
  check(string(publicKey), "publicKey must be the site's public key");
  check(urls.length && !some(urls, (url) => typeof url !== "string"), "endpoint must be the server's URL");
  check(watch == null || typeof watch === "boolean", "watch must be true or false");
  return { publicKey, urls, watch };
}

export function getOptions(options) {
  const { linkedId, tag, tags = tag, timeout = DEFAULT_TIMEOUT_MS, timeoutMs = timeout, details, ...unknown } =
    options ?? {};
  const json = attempt(() => toJson(tags));
  warnOf(unknown);
  check(linkedId == null || typeof linkedId === "string", "linkedId must be a string");
  check(tags == null || json, "tags must be a JSON value");
  check(number(timeoutMs) > 0 && timeoutMs <= MAX_TIMEOUT_MS, "timeoutMs must be a positive number");
  return { linkedId, tags: tags == null || json[0] === "{" ? tags : { tag: tags }, timeoutMs, details };
}
