export type Outcome = "allow" | "review" | "block";
export type Facts = Record<string, string | number | boolean>;

export interface BackendOptions {
  /** The admin port's URL, with any path prefix. */
  url: string;
  secretKey: string;
  /** What `decide` gives on a 5xx, a timeout or no connection: "allow" fails open, and "block" fails closed. */
  onOutage: Outcome;
  /** The limit on a whole `decide`. The default is 2,000. */
  timeoutMs?: number;
  /** In place of the global one. */
  fetch?: (url: string, init: any) => Promise<any>;
}

export interface Question {
  /** Your own name for the account. */
  linkedId?: string | null;
  /** Such as "signup" or "login", for rules to read. */
  action?: string | null;
  /** The account's e-mail address. */
  email?: string | null;
  /** What your backend knows, such as an amount or a card's fingerprint, for rules and counters. */
  facts?: Facts | null;
  /** The person's address, which is used if there is no event. */
  ipAddress?: string | null;
  /** False if an allow must not pair the visitor and the account. */
  confirm?: boolean;
  /** False for a call that has no browser, such as a renewal. Otherwise a missing event ID gets a review. */
  expectEvent?: boolean;
  /** A repeat with the same key and question gets the first answer again. */
  idempotencyKey?: string;
}

export interface Reason {
  code: string;
  message: string;
}

/** The fields that most backends read. /openapi.json on the admin port describes all of them. */
export interface Event {
  event_id: string;
  timestamp: number;
  ip_address: string;
  replayed: boolean;
  identification: { visitor_id: string; visitor_found: boolean; confidence: { score: number } };
  linked_id?: string;
  suspect_score?: number;
  bot?: "bad" | "good" | "not_detected";
  tracio: { risk?: (Reason & { points: number })[]; [field: string]: unknown };
  [field: string]: unknown;
}

export interface Account {
  /** False only if this browser storage is trusted for the account. */
  new_device: boolean;
  devices: number;
  /** The visitor is one of the account's, perhaps by its signals alone. */
  familiar: boolean;
  /** The account was confirmed before this decision. */
  known: boolean;
}

/** One browser storage of an account. What its events told is null once they have expired. */
export interface Device {
  id: string;
  visitor_id: string;
  browser: string | null;
  os: string | null;
  country: string | null;
  /** In Unix milliseconds. */
  first_seen_at: number;
  last_seen_at: number;
  trusted: boolean;
}

export interface Decision {
  decision: Outcome;
  reasons: Reason[];
  shadow: Reason[];
  first_use: boolean;
  /** Rules that could not be evaluated. */
  failed: Reason[];
  visitor: { id: string; accounts: number; related_accounts: number; fraud_accounts: number } | null;
  email: { normalized: string; domain: string; disposable: boolean; accounts: number } | null;
  facts: Facts | null;
  account: Account | null;
  event: Event | null;
  /** A fresh event may pass. */
  retry: boolean;
  degraded: boolean;
  /** tracio gave no answer, and this is your own `onOutage`. */
  outage: boolean;
  /** If there was no event. `updateEvent` takes it in place of an event ID. */
  decision_id: string | null;
}

export interface Graph {
  visitors: string[];
  accounts: string[];
  /** Each is a confirmed pair, or a browser's claim. */
  links: { visitor_id: string; linked_id: string; source: "backend" | "browser" | "attempt" }[];
  /** A hub was not followed, or there were too many to list. */
  truncated: boolean;
}

/** The server refused. */
export class ApiError extends Error {
  constructor(status: number, code: string, message: string);
  readonly name: "ApiError";
  readonly status: number;
  readonly code: string;
}

/** A `fetch` for Fingerprint's Node SDK that sends every call to this admin port, whatever the SDK's region. */
export function fetchAt(url: string): (input: any, init?: any) => Promise<any>;

export class Backend {
  constructor(options: BackendOptions);
  /**
   * Pass `eventId` just as the browser sent it, even if it is missing or empty. A malformed one is blocked, in an outage too.
   * Rejects with an `ApiError` on any refusal but a 5xx, such as of a wrong key.
   */
  decide(eventId: unknown, question?: Question): Promise<Decision>;
  event(eventId: string): Promise<Event>;
  /**
   * Setting `linkedId` confirms the pair and trusts the browser, as after a review that went well.
   * A `decision_id` in place of the event's takes only `linkedId`, and makes that account known.
   */
  updateEvent(
    eventId: string,
    changes: { linkedId?: string; tags?: Record<string, unknown>; suspect?: boolean },
  ): Promise<void>;
  /** For a sign-up that was allowed and then failed. */
  removePair(visitorId: string, linkedId: string): Promise<void>;
  /** The account's latest 1,000, the latest first. */
  devices(linkedId: string): Promise<Device[]>;
  /** That browser storage, and every copy of it, is never trusted again. */
  revokeDevice(id: string, linkedId: string): Promise<void>;
  /** Records what an account or an event turned out to be. */
  label(
    label: "fraud" | "legitimate",
    of: ({ linkedId: string } | { eventId: string }) & { note?: string },
  ): Promise<void>;
  /** The visitors and accounts around an account or a visitor. */
  connections(
    around: ({ linkedId: string } | { visitorId: string }) & { depth?: number; claimed?: boolean; attempted?: boolean },
  ): Promise<Graph>;
  /** Gives that event's browser storage a visitor ID of its own, and resolves to it. */
  split(eventId: string): Promise<string>;
  /** Resolves to the entry's ID. `expiresAt` is in Unix milliseconds. */
  addToList(
    list: "block" | "trust",
    kind: "visitor" | "account" | "address" | "asn" | "country" | "email" | "domain" | "fact",
    value: string,
    options?: { note?: string; expiresAt?: number },
  ): Promise<string>;
  removeFromList(entryId: string): Promise<void>;
  eraseVisitor(visitorId: string): Promise<void>;
}
