// A site's backend: the decision, and the few other calls that it needs. backend.d.mts describes them.
import { randomUUID } from "node:crypto";

const OUTCOMES = ["allow", "review", "block"];
const EVENT_ID = /^[1-9][0-9]{0,14}\.[A-Za-z0-9_-]{43}$/;
const OTHER_CALLS_TIMEOUT_MS = 30_000; // they wait for ClickHouse
// A larger request is refused here. The server or a proxy might hang up on it, and that would pass for an outage.
const MAX_REQUEST_BYTES = 65_536;
// As Node names them. A wrong certificate or scheme is not among them: it would stay, and leave the door open for good.
const HUNG_UP = /^(ECONNRESET|EPIPE|UND_ERR_SOCKET)$/;
const UNREACHABLE = /^(ECONNREFUSED|ETIMEDOUT|E(HOST|NET)(UNREACH|DOWN)|ENOTFOUND|EAI_AGAIN|UND_ERR_\w+_TIMEOUT)$/;

export class ApiError extends Error {
  name = "ApiError";

  constructor(status, code, message) {
    super(`${status} ${code}: ${message}`);
    Object.assign(this, { status, code });
  }
}

export function fetchAt(url) {
  const root = rootOf(url);
  return (asked, options) => {
    const { pathname, search } = new URL(asked);
    return fetch(root + pathname + search, { ...options, redirect: "error" });
  };
}

function rootOf(url) {
  demand(/^https?:\/\/[^/]/i.test(String(url).trim()), "url must be the admin port's http:// or https:// URL");
  return new URL(url).href.replace(/\/*$/, "");
}

export class Backend {
  #url;
  #headers;
  #onOutage;
  #timeoutMs;

  constructor({ url, secretKey, onOutage, timeoutMs = 2000 } = {}) {
    demand(
      OUTCOMES.includes(onOutage),
      'onOutage must be "allow" (to fail open), "review" or "block" (to fail closed)',
    );
    demand(
      typeof secretKey === "string" && /^[!-~]+$/.test(secretKey.trim()),
      "secretKey must be the site's secret key",
    );
    demand(
      Number.isInteger(timeoutMs) && timeoutMs > 0 && timeoutMs < 2 ** 31,
      "timeoutMs must be a whole number over 0",
    );
    this.#url = rootOf(url);
    this.#headers = { Authorization: `Bearer ${secretKey.trim()}`, "Content-Type": "application/json" };
    this.#onOutage = onOutage;
    this.#timeoutMs = timeoutMs;
  }

  async decide(eventId, { linkedId, action, confirm, idempotencyKey = randomUUID() } = {}) {
    if (typeof eventId !== "string" || !EVENT_ID.test(eventId)) {
      return ownDecision("block", "unknown_event", "The event ID is missing or malformed.");
    }
    demand(
      /^[!-~]{1,255}$/.test(idempotencyKey ?? ""),
      "idempotencyKey must be 1 to 255 ASCII characters, with no space",
    );
    const options = { headers: { "Idempotency-Key": idempotencyKey }, signal: AbortSignal.timeout(this.#timeoutMs) };
    const ask = () =>
      this.#call("POST", `/v4/events/${eventId}/decision`, { linked_id: linkedId, action, confirm }, options);
    let answer;
    try {
      // The server may have closed an idle connection. With the key, asking again does not count as a second use.
      answer = await ask().catch((error) => (HUNG_UP.test(error.cause?.code) ? ask() : Promise.reject(error)));
    } catch (error) {
      if (!isOutage(error)) throw error;
      console.warn(
        `tracio gave no decision, so onOutage "${this.#onOutage}" decides: ${error.cause?.code ?? error.message}`,
      );
      return { ...ownDecision(this.#onOutage, "outage", "The device could not be checked."), outage: true };
    }
    if (!OUTCOMES.includes(answer?.decision))
      throw new ApiError(200, "unexpected_response", "the answer was no decision");
    return { ...DEFAULTS, ...answer };
  }

  async event(eventId) {
    return this.#call("GET", `/v4/events/${segment(eventId)}`);
  }

  async updateEvent(eventId, { linkedId, tags, suspect }) {
    await this.#call("PATCH", `/v4/events/${segment(eventId)}`, { linked_id: linkedId, tags, suspect });
  }

  async removePair(visitorId, linkedId) {
    await this.#call("DELETE", `/v4/pairs?${new URLSearchParams({ visitor_id: visitorId, linked_id: linkedId })}`);
  }

  async split(eventId) {
    return (await this.#call("POST", `/v4/events/${segment(eventId)}/split`)).visitor_id;
  }

  async addToList(list, kind, value, { note, expiresAt } = {}) {
    return (await this.#call("POST", "/v4/lists", { list, kind, value, note, expires_at: expiresAt })).id;
  }

  async removeFromList(entryId) {
    await this.#call("DELETE", `/v4/lists/${segment(entryId)}`);
  }

  async eraseVisitor(visitorId) {
    await this.#call("DELETE", `/v4/visitors/${segment(visitorId)}`);
  }

  async #call(method, path, fields, { headers, signal = AbortSignal.timeout(OTHER_CALLS_TIMEOUT_MS) } = {}) {
    const body = fields && JSON.stringify(fields);
    if (new TextEncoder().encode(body).length > MAX_REQUEST_BYTES) {
      throw new ApiError(413, "payload_too_large", `the body is over the limit of ${MAX_REQUEST_BYTES} bytes`);
    }
    const request = { method, body, signal, headers: { ...this.#headers, ...headers }, redirect: "manual" };
    const response = await fetch(this.#url + path, request);
    const text = await response.text();
    const answer = parsed(text);
    if (response.ok && (answer || (!text && ["PATCH", "DELETE"].includes(method)))) return answer;
    const { code = "unexpected_response", message = "the answer did not come from tracio" } = answer?.error ?? {};
    throw new ApiError(response.status, code, message);
  }
}

const DEFAULTS = {
  first_use: false,
  visitor: null,
  account: null,
  event: null,
  retry: false,
  degraded: false,
  outage: false,
};

const ownDecision = (decision, code, message) => ({ decision, reasons: [{ code, message }], shadow: [], ...DEFAULTS });

const isOutage = (error) =>
  error instanceof ApiError
    ? error.status >= 500
    : error.name === "TimeoutError" || [HUNG_UP, UNREACHABLE].some((codes) => codes.test(error.cause?.code));

function demand(isMet, message) {
  if (!isMet) throw new TypeError(message);
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return null;
  }
}

function segment(id) {
  demand(typeof id === "string" && !["", ".", ".."].includes(id), `"${id}" is not an ID`); // it would name another route
  return encodeURIComponent(id);
}
