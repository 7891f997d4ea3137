// Passwords that are wrong, forgotten or changed.
import { BASE_ERROR_CODES } from "better-auth";
import { APIError, isAPIError } from "better-auth/api";
import * as codes from "./codes.mjs";
import { refusal } from "./state.mjs";

// The field that names the account, and the error for a wrong password with the plug-in that defines it.
export const SIGN_INS = {
  "/sign-in/email": { field: "email", code: "INVALID_EMAIL_OR_PASSWORD" },
  "/sign-in/username": { field: "username", code: "INVALID_USERNAME_OR_PASSWORD", plugin: "username" },
  "/sign-in/phone-number": { field: "phoneNumber", code: "INVALID_PHONE_NUMBER_OR_PASSWORD", plugin: "phone-number" },
};

export const RESET_PATHS = [
  "/request-password-reset",
  "/email-otp/request-password-reset",
  "/forget-password/email-otp",
  "/phone-number/request-password-reset",
];

// How each finds its account beforehand. One that has a session finds it there afterwards.
export const CHANGES = {
  "/reset-password": async ({ store, ctx: { body, query } }) =>
    (await store.findVerificationValue(`reset-password:${body?.token || query?.token}`))?.value,
  "/email-otp/reset-password": ({ ctx }) => accountNamed(ctx, "email"),
  "/phone-number/reset-password": ({ ctx }) => accountNamed(ctx, "phoneNumber"),
  "/admin/set-user-password": ({ ctx }) => ctx.body?.userId,
  "/change-password": () => null,
};

export function wrongPassword({ path, context }) {
  const { code, plugin } = SIGN_INS[path];
  return APIError.from("UNAUTHORIZED", (plugin ? context.getPlugin(plugin).$ERROR_CODES : BASE_ERROR_CODES)[code]);
}

export async function countFailure(state, ctx) {
  const { field, code } = SIGN_INS[ctx.path];
  if (state.hasAsked || ctx.context.returned?.body?.code !== code) return;
  const linkedId = (await accountNamed(ctx, field)) ?? (await state.standIn(ctx.body[field]));
  await state.decide("login_failed", String(linkedId), null, false);
}

// A review goes on, since the mail is its own challenge. No account is named, so none can be told from the answer.
export async function guardReset(state, { body }) {
  const email = typeof body?.email === "string" ? body.email : null;
  if ((await state.decide("password_reset", null, email, false)).decision === "block") throw refusal();
}

export async function noteWhoseChanges(state, { path }) {
  state.changingAccount = await CHANGES[path](state);
}

export async function revokeDevices(state, { context }) {
  if (isAPIError(context.returned)) return;
  const linkedId = String(state.changingAccount ?? context.session.user.id);
  await codes.forget(state, linkedId);
  await state.attempt(`revoke the devices of account ${linkedId} after a new password`, async () => {
    for (const { id } of await state.backend.devices(linkedId)) await state.backend.revokeDevice(id, linkedId);
  });
}

async function accountNamed({ body, context }, field) {
  if (typeof body?.[field] !== "string") return null;
  return (await context.adapter.findOne({ model: "user", where: [{ field, value: body[field].toLowerCase() }] }))?.id;
}
