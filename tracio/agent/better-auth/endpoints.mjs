// The plug-in's routes. Each answers a browser's navigation with a page, and a script with JSON.
import { APIError, createAuthEndpoint, isAPIError, sensitiveSessionMiddleware } from "better-auth/api";
import * as codes from "./codes.mjs";
import * as held from "./held.mjs";
import * as pages from "./pages.mjs";

const GET = { method: "GET" };
const POST = {
  method: "POST",
  metadata: { allowedMediaTypes: ["application/json", "application/x-www-form-urlencoded"] },
};
const SIGNED_IN = { use: [sensitiveSessionMiddleware] };

export function endpoints(stateOf) {
  const route = (name, options, answer) =>
    createAuthEndpoint(`/tracio/${name}`, options, async (ctx) => {
      const state = stateOf(ctx);
      try {
        return await answer(state, ctx);
      } catch (error) {
        if (!state.wantsPage || !isAPIError(error) || error.statusCode < 400) throw error;
        return (error.body.code === "WRONG_CODE" ? pages.code : pages.message)(error.message, error.statusCode);
      }
    });
  const serverOnly = (answer) => createAuthEndpoint.serverOnly({ method: "POST" }, (ctx) => answer(stateOf(ctx), ctx));

  return {
    tracioIdentifyPage: route("identify", GET, ({ options }) => pages.identify(options)),
    tracioResume: route("resume", POST, async (state, ctx) => held.resume(state, ctx, await waiting(state, ctx))),
    tracioCodePage: route("code", GET, showCodePage),
    tracioVerifyCode: route("verify-code", POST, verifyCode),
    tracioDevices: route("devices", { ...GET, ...SIGNED_IN }, listDevices),
    tracioRevokeDevice: route("revoke-device", { ...POST, ...SIGNED_IN }, revokeDevice),
    tracioHeldLogin: serverOnly(async (state, ctx) => {
      const found = await held.find(state, ctx);
      return found?.held.check ? { user: found.user, action: found.held.check.action } : null;
    }),
    tracioRelease: serverOnly(async (state, ctx) => held.release(state, ctx, await reviewed(state, ctx))),
  };
}

async function waiting(state, ctx) {
  const found = await held.find(state, ctx);
  if (!found) throw held.expired();
  return found;
}

async function reviewed(state, ctx) {
  const found = await waiting(state, ctx);
  if (!found.held.check) throw held.expired();
  return found;
}

async function showCodePage(state, ctx) {
  await reviewed(state, ctx);
  return pages.code("unsent" in (ctx.query ?? {}) ? "We could not send you a code. Please try again." : "");
}

async function verifyCode(state, ctx) {
  const found = await reviewed(state, ctx);
  if (await codes.use(state, found.user, ctx.body?.code)) return held.release(state, ctx, found);
  throw new APIError("UNAUTHORIZED", { code: "WRONG_CODE", message: "That code is wrong or too old." });
}

async function listDevices({ backend, wantsPage }, ctx) {
  const devices = await backend.devices(String(ctx.context.session.user.id)).catch(unavailable(ctx));
  const shown = devices.map(({ visitor_id, ...rest }) => rest); // which a site may hide from browsers
  return wantsPage ? pages.devices(shown) : ctx.json(shown);
}

async function revokeDevice({ backend, wantsPage }, ctx) {
  const linkedId = String(ctx.context.session.user.id);
  const device = (await backend.devices(linkedId).catch(unavailable(ctx))).find(({ id }) => id === ctx.body?.id);
  if (device) await backend.revokeDevice(device.id, linkedId).catch(unavailable(ctx));
  if (wantsPage) throw ctx.redirect(`${ctx.context.baseURL}/tracio/devices`);
  return ctx.json({ revoked: Boolean(device) });
}

const unavailable = (ctx) => (error) => {
  ctx.context.logger.error(`tracio could not list or revoke devices: ${error.message}`);
  const message = "Your devices cannot be shown or removed right now. Please try again later.";
  throw new APIError("SERVICE_UNAVAILABLE", { code: "DEVICES_UNAVAILABLE", message });
};
