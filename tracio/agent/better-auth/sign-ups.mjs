// A user's `tracioSignUp` keeps the account from any session until its sign-up has been allowed, or has passed its
// review. Otherwise one could pass a review by leaving it and signing in.
import { isAPIError } from "better-auth/api";
import { refusal } from "./state.mjs";

export const PATH = "/sign-up/email";
export const UNDECIDED = "undecided";

const BY_STAFF = /^\/(admin|scim)\//;

// Better Auth gets here only if the name is free. Where it hides which are taken, it answers a 403 as it does those.
export async function guardUser(state, user) {
  const { path = "", context } = state.ctx;
  if (BY_STAFF.test(path) || (await state.isExempt(user))) return;
  state.hasNewAccount = true;
  const id = path === PATH && (user.id ?? context.generateId({ model: "user" }));
  // Another way in has no event yet, or the database has yet to choose the ID.
  if (!id) return { data: { tracioSignUp: UNDECIDED } };
  const check = await decide(state, { ...user, id });
  if (check.outcome === "block") throw refusal();
  state.checks.set(id, check);
  return { data: { id, tracioSignUp: check.outcome === "review" ? "review" : null } };
}

export async function decide(state, { id, email }) {
  const { decision, visitor, confirmId } = await state.decide("signup", String(id), email, true);
  if (decision === "allow" && visitor) state.newPair = [visitor.id, String(id)];
  return { outcome: decision, action: "signup", confirmId };
}

// No hook runs after an error of the database, so this call's transaction is watched instead.
export function undoOnFailure(state, { context }) {
  const { adapter } = context;
  const undo = async (error) => {
    const isThere = async () => Boolean(await state.store.findUserById(state.newPair[1]));
    if (state.newPair && !(await isThere().catch(() => false))) await removePair(state);
    throw error;
  };
  context.adapter = { ...adapter, transaction: (work) => adapter.transaction(work).catch(undo) };
}

export async function finish(state, { body, context: { returned } }) {
  if (state.newPair && !(await state.store.findUserById(state.newPair[1]))) return removePair(state);
  const isTaken = !isAPIError(returned) || returned.body?.code?.startsWith("USER_ALREADY_EXISTS");
  if (isTaken && !state.hasNewAccount) await state.decide("signup", await state.standIn(body.email), body.email, false);
}

async function removePair(state) {
  const pair = state.newPair;
  state.newPair = null;
  await state.attempt("remove the pair of an account that was not created", () => state.backend.removePair(...pair));
}
