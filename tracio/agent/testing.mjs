// tracio in memory, for an app's own tests. The real client calls it, so its checks and outages are the real ones.
// Pairs and trust are read from the events that confirmed them. testing.d.mts describes the rest.
import { Backend } from "./backend.mjs";

const TRUST_ACTION = "login";

export class FakeTracio {
  questions = [];
  isDown = false;
  #events = new Map(); // and decisions without one, which have no visitor
  #browsers = new Map(); // each one's latest event
  #revoked = new Set();
  #known = new Map(); // with their mailboxes
  #labels = new Map();
  #entries = new Map();
  #rules = [];
  #answers = new Map(); // for repeats

  backend({ onOutage } = {}) {
    return new Backend({ url: "http://127.0.0.1", secretKey: "fake", onOutage, fetch: this.fetch });
  }

  visit(browser = "", { looksLike, ipAddress = "203.0.113.1" } = {}) {
    const own = this.#browsers.get(browser);
    const alike = own ?? this.#browsers.get(looksLike);
    if (!alike && looksLike !== undefined) throw new TypeError(`"${looksLike}" has not visited yet`);
    const storage = own && !this.#revoked.has(own.storage) ? own.storage : random(20);
    const event = this.#addEvent(alike?.visitorId ?? random(20), storage, ipAddress);
    this.#browsers.set(browser, event);
    return event.id;
  }

  addRule(id, then, when, { always = false } = {}) {
    this.#rules.push({ id, then, when, always });
  }

  fetch = async (url, { method, body, headers }) => {
    if (this.isDown) throw Object.assign(new Error("the fake is down"), { code: "ECONNREFUSED" });
    const { pathname, searchParams } = new URL(url);
    const [, , resource, id, verb = ""] = pathname.split("/").map(decodeURIComponent);
    const given = body ? JSON.parse(body) : Object.fromEntries(searchParams);
    const key = new Headers(headers).get("Idempotency-Key");
    try {
      if (!key) return Response.json(this.#routes[`${method} ${resource} ${verb}`.trim()](given, id) ?? {});
      const repeat = [key, pathname, body].join(" ");
      if (!this.#answers.has(repeat)) this.#answers.set(repeat, this.#decide(id ?? null, given));
      return Response.json(this.#answers.get(repeat));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      return Response.json({ error: { code: error.code, message: error.message } }, { status: error.status });
    }
  };

  #routes = {
    "GET events": (_, id) => shown(this.#event(id).visitorId ? this.#event(id) : missing("event")),
    "PATCH events": ({ linked_id, ...fields }, id) => {
      const event = this.#event(id);
      const isBare = linked_id && !Object.keys(fields).length;
      demand(event.visitorId || isBare, "the body must have a linked_id and nothing else");
      Object.assign(event.fields, fields);
      if (linked_id !== undefined) this.#confirm(event, linked_id, true);
    },
    "POST events split": (_, id) => {
      const [{ storage }, visitorId] = [this.#event(id), random(20)];
      for (const event of this.#events.values()) if (event.storage === storage) event.visitorId = visitorId;
      return { visitor_id: visitorId };
    },
    "DELETE visitors": (_, id) => {
      if (![...this.#events.values()].some((event) => event.visitorId === id)) missing("visitor");
      for (const kept of [this.#events, this.#browsers]) {
        for (const [name, event] of kept) if (event.visitorId === id) kept.delete(name);
      }
    },
    "GET devices": ({ linked_id }) => {
      const ties = this.#ties({ linkedId: linked_id }).filter((tie) => !this.#revoked.has(tie.storage));
      const storages = [...new Set(ties.map((tie) => tie.storage).reverse())];
      return { devices: storages.map((storage) => deviceOf(ties.filter((tie) => tie.storage === storage))) };
    },
    "DELETE devices": ({ linked_id }, id) => this.#revoke("device", { linkedId: linked_id, storage: id }),
    "DELETE pairs": ({ linked_id, visitor_id }) => this.#revoke("pair", { linkedId: linked_id, visitorId: visitor_id }),
    "POST labels": ({ label, linked_id, event_id }) => {
      demand(["fraud", "legitimate"].includes(label), "label must be fraud or legitimate");
      demand(!linked_id !== !event_id, "linked_id or event_id is required, and only one of them");
      this.#labels.set(linked_id || this.#event(event_id).linkedId, label);
    },
    "GET connections": ({ linked_id, visitor_id, depth = 2, attempted }) => {
      if (attempted === "true") throw new Refusal(400, "not_in_the_fake", "the fake keeps no attempts");
      demand(!linked_id !== !visitor_id, "visitor_id or linked_id is required, and only one of them");
      const [visitors, accounts] = [visitor_id, linked_id].map((name) => new Set(name ? [name] : []));
      const links = new Map();
      for (let step = 0; step < depth; step++) {
        const found = this.#ties().filter((tie) => visitors.has(tie.visitorId) || accounts.has(tie.linkedId));
        for (const { visitorId, linkedId } of found) {
          visitors.add(visitorId);
          accounts.add(linkedId);
          links.set(visitorId + linkedId, { visitor_id: visitorId, linked_id: linkedId, source: "backend" });
        }
      }
      return { visitors: [...visitors], accounts: [...accounts], links: [...links.values()], truncated: false };
    },
    "POST lists": ({ list, kind, value, expires_at }) => {
      if ((kind === "address" && value.includes("/")) || expires_at || ["asn", "country"].includes(kind)) {
        throw new Refusal(400, "not_in_the_fake", "the fake has no ranges, networks, countries or expiry");
      }
      const id = random(20);
      this.#entries.set(id, { list, kind, value: ["email", "domain"].includes(kind) ? value.toLowerCase() : value });
      return { id };
    },
    "DELETE lists": (_, id) => void (this.#entries.delete(id) || missing("entry")),
  };

  #decide(eventId, question) {
    const { linked_id: linkedId, action = null, email, confirm, expect_event } = question;
    const facts = question.facts ?? {};
    demand(typeof (linkedId ?? "") === "string", "linked_id must be text");
    demand(!email || /^\s*[^\s@]+@[^\s@]+\s*$/.test(email), "email is invalid");
    demand(!Object.values(facts).some((each) => each instanceof Object), "facts must be flat");
    this.questions.push({ event_id: eventId, ...question });
    const event = eventId ? this.#events.get(eventId) : this.#addEvent("", "", question.ip_address);
    if (!event || (eventId && !event.visitorId)) return answerOf("block", ["unknown_event"]);
    const inputs = {
      action,
      facts,
      email: email ? this.#email(email, linkedId) : null,
      visitor: eventId ? this.#visitor(event, linkedId) : null,
      account: linkedId ? this.#account(event, linkedId) : null,
    };
    const rest = { ...inputs, facts: Object.keys(facts).length ? facts : null, decision_id: eventId ? null : event.id };
    if (event.isUsed) return answerOf("block", ["already_used"], { ...rest, event: shown(event), retry: true });
    Object.assign(event, { isUsed: true, mailbox: inputs.email?.normalized });
    const [outcome, codes] = this.#judge(inputs, event, linkedId, !eventId && expect_event !== false);
    if (outcome === "allow" && linkedId && confirm !== false) {
      this.#confirm(event, linkedId, action === TRUST_ACTION || !inputs.account.known);
    }
    return answerOf(outcome, codes, { ...rest, event: eventId && shown(event), first_use: Boolean(eventId) });
  }

  #judge(inputs, event, linkedId, lacksEvent) {
    const values = {
      visitor: [event.visitorId],
      account: [linkedId],
      address: [event.ipAddress],
      email: [inputs.email?.normalized],
      domain: inputs.email?.domain.split(".").map((_, place, labels) => labels.slice(place).join(".")),
      fact: Object.entries(inputs.facts).map((fact) => fact.join("=")),
    };
    const listed = [...this.#entries.values()].filter(({ kind, value }) => values[kind]?.includes(value));
    const codesOf = (verb, entries) => [...new Set(entries.map(({ kind }) => `${verb}_${kind}`))];
    const blocks = listed.filter(({ list }) => list === "block");
    if (blocks.length) return ["block", codesOf("blocked", blocks)];
    const matched = this.#rules.filter((rule) => (rule.always || !listed.length) && rule.when(inputs));
    matched.sort((one, other) => (other.then === "block") - (one.then === "block"));
    const codes = [...matched.map((rule) => rule.id), ...(lacksEvent ? ["no_event"] : [])];
    return codes.length ? [matched[0]?.then ?? "review", codes] : ["allow", codesOf("trusted", listed)];
  }

  #visitor({ visitorId }, linkedId) {
    const confirmed = new Set(this.#ties({ visitorId }).map((tie) => tie.linkedId));
    const accounts = confirmed.size + (linkedId && !confirmed.has(linkedId) ? 1 : 0);
    const fraud = [...confirmed].filter((each) => this.#labels.get(each) === "fraud");
    return { id: visitorId, accounts, related_accounts: accounts, fraud_accounts: fraud.length };
  }

  #account({ visitorId, storage }, linkedId) {
    const visitors = new Set(this.#ties({ linkedId }).map((tie) => tie.visitorId));
    const isTrusted = !this.#revoked.has(storage) && this.#ties({ linkedId, storage, isTrusted: true }).length > 0;
    const known = this.#known.has(linkedId);
    const devices = isTrusted ? visitors.size : Math.max(visitors.size, known) + 1;
    return { new_device: !isTrusted, devices, familiar: visitors.has(visitorId), known };
  }

  #email(address, linkedId) {
    const normalized = address.trim().toLowerCase();
    const others = [...this.#known].filter(([account, mailboxes]) => account !== linkedId && mailboxes.has(normalized));
    return { normalized, domain: normalized.split("@")[1], disposable: false, accounts: others.length + 1 };
  }

  #addEvent(visitorId, storage, ipAddress) {
    const timestamp = Date.now();
    const event = { id: `${timestamp}.${random(43)}`, timestamp, visitorId, storage, ipAddress, fields: {} };
    this.#events.set(event.id, event);
    return event;
  }

  #event(id) {
    return this.#events.get(id) ?? missing("event");
  }

  #ties(wanted = {}) {
    const isWanted = (event) => Object.entries(wanted).every(([name, value]) => event[name] === value);
    return [...this.#events.values()].filter((event) => event.linkedId && event.visitorId && isWanted(event));
  }

  #confirm(event, linkedId, isTrusted) {
    Object.assign(event, { linkedId, isTrusted });
    this.#known.set(linkedId, new Set(this.#known.get(linkedId)).add(event.mailbox));
  }

  #revoke(noun, wanted) {
    const ties = this.#ties(wanted);
    if (!ties.length) missing(noun);
    for (const tie of ties) {
      this.#revoked.add(tie.storage);
      delete tie.linkedId;
    }
  }
}

class Refusal extends Error {
  constructor(status, code, message) {
    super(message);
    Object.assign(this, { status, code });
  }
}

function demand(isMet, message) {
  if (!isMet) throw new Refusal(400, "request_cannot_be_parsed", message);
}

function missing(noun) {
  throw new Refusal(404, `${noun}_not_found`, `there is no such ${noun}`);
}

const random = (length) => Array.from({ length }, () => Math.floor(Math.random() * 36).toString(36)).join("");

const answerOf = (decision, codes, rest) => ({
  decision,
  reasons: codes.map((code) => ({ code, message: code })),
  shadow: [],
  first_use: false,
  ...rest,
});

const shown = (event) => ({
  event_id: event.id,
  timestamp: event.timestamp,
  ip_address: event.ipAddress,
  replayed: false,
  identification: { visitor_id: event.visitorId },
  linked_id: event.linkedId,
  ...event.fields,
});

const deviceOf = (ties) => ({
  id: ties[0].storage,
  visitor_id: ties[0].visitorId,
  browser: null,
  os: null,
  country: null,
  first_seen_at: ties[0].timestamp,
  last_seen_at: ties.at(-1).timestamp,
  trusted: ties.some((tie) => tie.isTrusted),
});
