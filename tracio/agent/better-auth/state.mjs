// What the plug-in has learnt during one call of Better Auth, and its calls to tracio.
import { APIError, getIP } from "better-auth/api";
import { makeSignature } from "better-auth/crypto";

export class State {
  hasAsked = false;
  checks = new Map(); // whether each account may have a session, since an event can be used once
  hasNewAccount = false;
  newPair = null;
  withheld = null; // a login that got no session
  changingAccount = null; // whose password is being changed

  constructor(options, ctx) {
    Object.assign(this, { options, ctx, backend: options.backend, store: ctx.context.internalAdapter });
    this.headers = new Headers(ctx.headers ?? ctx.request?.headers);
    // Empty if the agent failed, and null if no page has tried.
    this.eventId = this.headers.get("X-Tracio-Event") ?? ctx.body?.tracio_event_id ?? null;
    this.wantsPage = Boolean(this.headers.get("Accept")?.includes("text/html"));
  }

  async decide(action, linkedId, email, confirm) {
    this.hasAsked = true;
    const ipAddress = getIP(this.headers, this.ctx.context.options);
    const facts = await this.options.facts?.(action, this.ctx);
    try {
      const answer = await this.backend.decide(this.eventId, { linkedId, action, email, facts, ipAddress, confirm });
      return { ...answer, confirmId: answer.outage ? null : (answer.decision_id ?? this.eventId) };
    } catch (error) {
      const isAboutEmail = email && / (request_cannot_be_parsed: email|payload_too_large:) /.test(error.message);
      if (isAboutEmail) return this.decide(action, linkedId, null, confirm); // Better Auth judges that
      if (error.status !== 429) throw error;
      this.ctx.context.logger.warn(`tracio is too busy, so this gets a review: ${error.message}`);
      return { decision: "review", confirmId: null };
    }
  }

  // The linked ID of a name that has no account. It is hashed, since people type passwords there too.
  async standIn(name) {
    const hash = await makeSignature(`tracio-unknown ${String(name).trim().toLowerCase()}`, this.ctx.context.secret);
    return `unknown:${hash.slice(0, 22)}`;
  }

  async isExempt(user) {
    return Boolean(user.isAnonymous || (await this.options.exempt?.(user, this.ctx)));
  }

  // For a call that a person need not succeed in.
  async attempt(task, call) {
    try {
      await call();
    } catch (error) {
      this.ctx.context.logger.error(`tracio could not ${task}: ${error.message}`);
    }
  }
}

// It gives no reason, which would tell an abuser what to change.
export const refusal = () => new APIError("FORBIDDEN", { code: "REFUSED", message: "We could not complete this." });
