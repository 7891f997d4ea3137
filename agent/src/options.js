import { attempt } from "./attempt.js";
import { TracioError } from "./errors.js";
import { toJson } from "./json.js";
import { number, string } from "./types.js";

const SCRIPT_ENDPOINT = /^(.*)\/v1\/agent\.js([?#]|$)/.exec(globalThis.document?.currentScript?.src)?.[1];

const DEFAULT_TIMEOUT_MS = 10000;
const MAX_TIMEOUT_MS = 2 ** 31 - 1;

function check(condition, message) {
  if (!condition) throw new TracioError("invalid_argument", message);
}

export function startOptions(options) {
  const { publicKey, endpoint = SCRIPT_ENDPOINT } = options ?? {};
  check(string(publicKey), "publicKey must be the site's public key");
  check(typeof endpoint === "string", "endpoint must be the server's URL");
  return { publicKey, endpoint };
}

export function getOptions(options) {
  const { linkedId, tags, timeoutMs = DEFAULT_TIMEOUT_MS, details } = options ?? {};
  check(linkedId == null || typeof linkedId === "string", "linkedId must be a string");
  check(tags == null || attempt(() => toJson(tags)[0] === "{"), "tags must be a JSON object");
  check(number(timeoutMs) > 0 && timeoutMs <= MAX_TIMEOUT_MS, "timeoutMs must be a positive number");
  return { linkedId, tags, timeoutMs, details };
}
