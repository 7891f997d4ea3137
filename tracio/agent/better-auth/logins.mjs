// Every way into a session creates one, so that is where a login is allowed or withheld.
import * as codes from "./codes.mjs";
import { SIGN_INS, wrongPassword } from "./passwords.mjs";
import * as signUps from "./sign-ups.mjs";
import { refusal } from "./state.mjs";

const APPROVED_FROM_A_SESSION = "/device/token";
// What the person has just shown, besides a password.
const PROOFS = {
  "/two-factor/verify-totp": "authenticator",
  "/two-factor/verify-otp": "authenticator",
  "/two-factor/verify-backup-code": "authenticator",
  "/passkey/verify-authentication": "authenticator",
  "/magic-link/verify": "mailbox",
  "/sign-in/email-otp": "mailbox",
  "/verify-email": "mailbox",
  "/email-otp/verify-email": "mailbox",
};

export async function guardSession(state, { userId, impersonatedBy, token }) {
  const { path, body, context } = state.ctx;
  if (impersonatedBy || context.session?.user.id === userId || path === APPROVED_FROM_A_SESSION) return;
  const user = await state.store.findUserById(userId);
  if (await state.isExempt(user)) return;
  const [proof, hasPassword] = [PROOFS[path], path in SIGN_INS];
  // After a link or another site's redirect, a page of the plug-in will identify the browser.
  const canWait = state.eventId === null && state.wantsPage && !hasPassword && !state.checks.has(userId);
  const found = canWait ? null : await check(state, user, proof);
  if (found?.outcome === "allow") return;
  if (found?.outcome === "block") throw hasPassword ? wrongPassword(state.ctx) : refusal();
  state.withheld = { token, userId, proof, check: found, dontRemember: body?.rememberMe === false };
  // An error here would undo a sign-up. This session has expired, so it is of no use whatever happens next.
  return { data: { expiresAt: new Date(0) } };
}

export async function check(state, user, proof) {
  let found = state.checks.get(user.id) ?? (await decide(state, user));
  if (found.outcome === "review" && (await hasPassed(state, user, found.action, proof))) {
    found = await confirm(state, user, found);
  }
  state.checks.set(user.id, found);
  return found;
}

export async function confirm(state, { id, tracioSignUp }, { action, confirmId }) {
  if (tracioSignUp) await state.store.updateUser(id, { tracioSignUp: null });
  const trust = () => state.backend.updateEvent(confirmId, { linkedId: String(id) });
  if (confirmId) await state.attempt("trust a browser that passed its review", trust);
  return { outcome: "allow", action };
}

async function decide(state, user) {
  const pending = user.tracioSignUp;
  if (pending === signUps.UNDECIDED) {
    const found = await signUps.decide(state, user);
    user.tracioSignUp = { allow: null, review: "review", block: pending }[found.outcome];
    await state.store.updateUser(user.id, { tracioSignUp: user.tracioSignUp });
    return found;
  }
  const { decision, confirmId } = await state.decide("login", String(user.id), user.email, !pending);
  const outcome = pending && decision === "allow" ? "review" : decision;
  return { outcome, action: pending ? "signup" : "login", confirmId };
}

async function hasPassed(state, user, action, proof) {
  if (action === "login" && proof === "authenticator") return true;
  if (!state.options.sendCode) return false;
  return proof === "mailbox" || codes.use(state, user, state.headers.get("X-Tracio-Code"));
}
