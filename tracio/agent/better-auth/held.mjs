// A login that waits for its event or its second factor. The browser has a signed cookie that names it.
import { APIError } from "better-auth/api";
import { expireCookie, setSessionCookie } from "better-auth/cookies";
import { generateRandomString, makeSignature } from "better-auth/crypto";
import * as codes from "./codes.mjs";
import { check, confirm } from "./logins.mjs";
import { refusal } from "./state.mjs";

const LIFETIME_S = 1200;

const cookieOf = ({ context }) => context.createAuthCookie("tracio_held", { maxAge: LIFETIME_S });

// Of Better Auth's answer, only the redirect is kept for later.
export async function hold(state, ctx) {
  const { token, ...withheld } = state.withheld;
  const { newSession, responseHeaders } = ctx.context;
  await state.store.deleteSession(token);
  if (newSession?.session.token !== token) return; // another plug-in has taken it back, as twoFactor does
  ctx.context.setNewSession(null);
  const next = responseHeaders?.get("Location") ?? ctx.body?.callbackURL ?? "/";
  for (const name of ["Location", "Set-Cookie", "Set-Auth-Token"]) responseHeaders?.delete(name);
  const password = await passwordMark(state, withheld.userId);
  const held = { ...withheld, next, password, identifier: `tracio-held:${generateRandomString(32)}` };
  const expiresAt = new Date(Date.now() + LIFETIME_S * 1000);
  await state.store.createVerificationValue({ identifier: held.identifier, value: JSON.stringify(held), expiresAt });
  const { name, attributes } = cookieOf(ctx);
  await ctx.setSignedCookie(name, held.identifier, ctx.context.secret, attributes);
  if (!held.check) throw ctx.redirect(`${ctx.context.baseURL}/tracio/identify`);
  throw await challenge(state, ctx, newSession.user);
}

// Resolves to null if there is none, it has expired, or the password has since been changed.
export async function find(state, ctx) {
  const { store } = state;
  const identifier = await ctx.getSignedCookie(cookieOf(ctx).name, ctx.context.secret);
  const row = identifier?.startsWith?.("tracio-held:") && (await store.findVerificationValue(identifier));
  if (!row || new Date(row.expiresAt) < new Date()) return null;
  const held = JSON.parse(row.value);
  const user = await store.findUserById(held.userId);
  return user && held.password === (await passwordMark(state, user.id)) ? { held, user } : null;
}

// Decides a login that was held until the browser had sent an event.
export async function resume(state, ctx, { held, user }) {
  const found = held.check ?? (await check(state, user, held.proof));
  if (found.outcome === "review") {
    const value = JSON.stringify({ ...held, check: found });
    await state.store.updateVerificationByIdentifier(held.identifier, { value });
    throw await challenge(state, ctx, user);
  }
  await take(state, ctx, held);
  if (found.outcome === "block") throw refusal();
  return signIn(state, ctx, { held, user });
}

export async function release(state, ctx, { held, user }) {
  await take(state, ctx, held);
  state.checks.set(user.id, await confirm(state, user, held.check));
  return signIn(state, ctx, { held, user });
}

export const expired = () =>
  new APIError("UNAUTHORIZED", { code: "NO_HELD_LOGIN", message: "That took too long. Please sign in again." });

async function challenge(state, ctx, user) {
  const { sendCode, secondFactor } = state.options;
  const isUnsent = sendCode && !(await codes.send(state, user));
  const url = secondFactor ?? `${ctx.context.baseURL}/tracio/code${isUnsent ? "?unsent" : ""}`;
  if (state.wantsPage) return ctx.redirect(url);
  return new APIError("UNAUTHORIZED", {
    code: "SECOND_FACTOR_REQUIRED",
    message: "Please confirm that it is you.",
    url,
  });
}

async function passwordMark({ store, ctx }, userId) {
  const hash = (await store.findAccounts(userId)).find(({ password }) => password)?.password;
  return makeSignature(`tracio-password ${hash}`, ctx.context.secret);
}

async function take({ store }, ctx, { identifier }) {
  if (!(await store.consumeVerificationValue(identifier))) throw expired();
  expireCookie(ctx, cookieOf(ctx));
}

async function signIn({ store, wantsPage }, ctx, { held, user }) {
  const session = await store.createSession(user.id, held.dontRemember);
  if (!session) throw refusal();
  await setSessionCookie(ctx, { session, user }, held.dontRemember);
  if (wantsPage) throw ctx.redirect(held.next);
  return ctx.json({ token: session.token, url: held.next });
}
