// A site's backend: the decision, and the few other calls that it needs. backend.d.mts describes them.
// Only web-standard APIs, so that it runs on Node, Bun, Workers and Next.js's edge runtime alike.

const OUTCOMES = ["allow", "review", "block"];
const EVENT_ID = /^[1-9][0-9]{0,14}\.[A-Za-z0-9_-]{43}$/;
const REDIRECTS = [301, 302, 303, 307, 308];
const OTHER_CALLS_TIMEOUT_MS = 30_000; // they wait for ClickHouse
// A larger request is refused here. The server or a proxy might hang up on it, and that would pass for an outage.
const MAX_REQUEST_BYTES = 65_536;
// No standard names the ways in which fetch fails. These are the words of Node, Bun and Workers, as `causeOf` finds them.
// A wrong certificate or scheme is not among them: it would stay, and leave the door open for good.
const HUNG_UP = /^(ECONNRESET|EPIPE|UND_ERR_SOCKET|ConnectionClosed|Network connection lost\.)$/;
const UNREACHABLE = [
  /^(ECONNREFUSED|ETIMEDOUT|E(HOST|NET)(UNREACH|DOWN)|ENOTFOUND|EAI_AGAIN|UND_ERR_\w+_TIMEOUT)$/,
  /^(ConnectionRefused|FailedToOpenSocket)$/,
  /^Network connection failed: failed to lookup address/,
];

export class ApiError extends Error {
  name = "ApiError";

  constructor(status, code, message) {
    super(`${status} ${code}: ${message}`);
    Object.assign(this, { status, code });
  }
}

export function fetchAt(url) {
  const root = rootOf(url);
  return async (asked, options) => {
    const { pathname, search } = new URL(asked);
    // Workers refuse `redirect: "error"`.
    const response = await fetch(root + pathname + search, { ...options, redirect: "manual" });
    if (!REDIRECTS.includes(response.status)) return response;
    await response.body?.cancel();
    throw new TypeError("the admin port's URL leads to a redirect");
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
  #fetch;

  constructor({ url, secretKey, onOutage, timeoutMs = 2000, fetch } = {}) {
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
    this.#fetch = fetch;
  }

  async decide(eventId, { linkedId, ipAddress, expectEvent, idempotencyKey = uniqueKey(), ...rest } = {}) {
    const hasEvent = (eventId ?? "") !== "";
    if (hasEvent && (typeof eventId !== "string" || !EVENT_ID.test(eventId))) {
      return ownDecision("block", "unknown_event", "The event ID is malformed.");
    }
    demand(
      /^[!-~]{1,255}$/.test(idempotencyKey ?? ""),
      "idempotencyKey must be 1 to 255 ASCII characters, with no space",
    );
    const options = { headers: { "Idempotency-Key": idempotencyKey }, signal: AbortSignal.timeout(this.#timeoutMs) };
    const path = hasEvent ? `/v4/events/${eventId}/decision` : "/v4/decisions";
    const { action, email, facts, confirm } = rest;
    const question = { linked_id: linkedId, action, email, facts, confirm };
    Object.assign(question, { ip_address: ipAddress, expect_event: expectEvent });
    const ask = () => this.#call("POST", path, question, options);
    let answer;
    try {
      // The server may have closed an idle connection. With the key, asking again does not count as a second use.
      answer = await ask().catch((error) => (HUNG_UP.test(causeOf(error)) ? ask() : Promise.reject(error)));
    } catch (error) {
      if (!isOutage(error)) throw error;
      console.warn(`tracio gave no decision, so onOutage "${this.#onOutage}" decides: ${causeOf(error)}`);
      return { ...ownDecision(this.#onOutage, "outage", "The device could not be checked."), outage: true };
    }
    if (!OUTCOMES.includes(answer?.decision))
      throw new ApiError(200, "unexpected_response", "the answer was no decision");
    return { ...defaults(), ...answer, visitor: answer.visitor ? { fraud_accounts: 0, ...answer.visitor } : null };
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

  async devices(linkedId) {
    return (await this.#call("GET", `/v4/devices?${accountQuery(linkedId)}`)).devices;
  }

  async revokeDevice(id, linkedId) {
    await this.#call("DELETE", `/v4/devices/${segment(id)}?${accountQuery(linkedId)}`);
  }

  async label(label, { linkedId, eventId, note } = {}) {
    await this.#call("POST", "/v4/labels", { label, linked_id: linkedId, event_id: eventId, note });
  }

  async connections({ linkedId, visitorId, depth, claimed, attempted } = {}) {
    const named = Object.entries({ linked_id: linkedId, visitor_id: visitorId, depth, claimed, attempted });
    const given = named.filter(([, value]) => value != null);
    return this.#call("GET", `/v4/connections?${new URLSearchParams(given)}`);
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
    const response = await (this.#fetch ?? fetch)(this.#url + path, request);
    const text = await response.text();
    const answer = parsed(text);
    if (response.ok && (answer || (!text && ["PATCH", "DELETE"].includes(method)))) return answer;
    const { code = "unexpected_response", message = "the answer did not come from tracio" } = answer?.error ?? {};
    throw new ApiError(response.status, code, message);
  }
}

const defaults = () => ({
  first_use: false,
  visitor: null,
  account: null,
  event: null,
  retry: false,
  degraded: false,
  outage: false,
  decision_id: null,
  email: null,
  facts: null,
  shadow: [],
  failed: [],
});

const ownDecision = (decision, code, message) => ({ decision, reasons: [{ code, message }], ...defaults() });

// Node 18 has no global `crypto`. The key need only differ from those of other calls with the same question.
const uniqueKey = () => globalThis.crypto?.randomUUID() ?? `${Date.now()}-${Math.random()}-${Math.random()}`;

const causeOf = (error) =>
  error instanceof ApiError
    ? error.message
    : [error.cause?.code, error.code, error.message].find((each) => typeof each === "string");

const isOutage = (error) =>
  error instanceof ApiError
    ? error.status >= 500
    : error.name === "TimeoutError" || [HUNG_UP, ...UNREACHABLE].some((words) => words.test(causeOf(error)));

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

function accountQuery(linkedId) {
  demand(typeof linkedId === "string", "linkedId must be a string"); // or it would name the account "undefined"
  return new URLSearchParams({ linked_id: linkedId });
}

function segment(id) {
  demand(typeof id === "string" && !["", ".", ".."].includes(id), `"${id}" is not an ID`); // it would name another route
  return encodeURIComponent(id);
}
