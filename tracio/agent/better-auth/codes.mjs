// The default second factor: a code by e-mail.
// It has 50 bits, so guesses need no limit that a thief could use up. It is the same for all of an account's attempts,
// so a thief's neither replace the owner's code, nor keep it from being sent.
import { constantTimeEqual, generateRandomString, makeSignature } from "better-auth/crypto";

const PERIOD_MS = 600_000; // a code works in its own and the next
const MAIL_PAUSE_MS = 60_000;
const LENGTH = 10;
const ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
const LOOK_ALIKES = { 0: "O", 1: "I", 8: "B" };

const nameOf = (userId) => `tracio-code:${userId}`;

// Resolves to whether the code is on its way.
export async function send(state, user) {
  const { store, options, ctx } = state;
  const [identifier, kept] = [nameOf(user.id), await read(state, user)];
  if (kept && Date.now() - kept.sentAt < MAIL_PAUSE_MS) return true;
  const seed = kept?.seed ?? generateRandomString(32);
  const row = (sentAt) => ({
    value: JSON.stringify({ seed, sentAt }),
    expiresAt: new Date(Date.now() + 2 * PERIOD_MS),
  });
  if (kept) await store.updateVerificationByIdentifier(identifier, row(Date.now()));
  else await store.createVerificationValue({ identifier, ...row(Date.now()) });
  const code = await codeOf(state, user, seed, 0);
  try {
    await options.sendCode({ user, code: `${code.slice(0, LENGTH / 2)}-${code.slice(LENGTH / 2)}` }, ctx.request);
    return true;
  } catch (error) {
    ctx.context.logger.error("tracio could not send a code", error);
    await store.updateVerificationByIdentifier(identifier, row(0));
    return false;
  }
}

// Of two who race with the right code, one passes.
export async function use(state, user, typed) {
  const kept = typed && typeof typed === "string" && (await read(state, user));
  if (!kept) return false;
  const code = typed.toUpperCase().replace(/[^A-Z2-7]/g, (sign) => LOOK_ALIKES[sign] ?? "");
  const valid = await Promise.all([0, 1].map((age) => codeOf(state, user, kept.seed, age)));
  return valid.some((each) => constantTimeEqual(each, code)) && forget(state, user.id);
}

export async function forget({ store }, userId) {
  return Boolean(await store.consumeVerificationValue(nameOf(userId)));
}

async function read({ store }, user) {
  const row = await store.findVerificationValue(nameOf(user.id));
  return row && new Date(row.expiresAt) > new Date() ? JSON.parse(row.value) : null;
}

async function codeOf({ ctx }, user, seed, age) {
  const parts = ["tracio-code", seed, user.email, Math.floor(Date.now() / PERIOD_MS) - age];
  const bytes = atob(await makeSignature(parts.join(" "), ctx.context.secret)).slice(0, LENGTH);
  return Array.from(bytes, (byte) => ALPHABET[byte.charCodeAt(0) % ALPHABET.length]).join("");
}
