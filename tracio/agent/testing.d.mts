import type { Backend, Decision, Facts, Outcome } from "./backend.mjs";

/** What a rule of the fake sees. */
export interface Inputs extends Pick<Decision, "email" | "visitor" | "account"> {
  action: string | null;
  facts: Facts;
}

/** One site in memory, with no rules or list entries. */
export class FakeTracio {
  /** Every decision's, as the server would have read it. */
  questions: Record<string, unknown>[];
  /** Set it for an outage. */
  isDown: boolean;
  backend(options: { onOutage: Outcome }): Backend;
  /** A fresh event ID of the browser with that name. A new one that looks like another shares its visitor. */
  visit(browser?: string, options?: { looksLike?: string; ipAddress?: string }): string;
  addRule(
    id: string,
    then: "review" | "block",
    when: (inputs: Inputs) => unknown,
    options?: { always?: boolean },
  ): void;
}
