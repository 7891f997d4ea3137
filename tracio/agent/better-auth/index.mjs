// A plug-in for Better Auth. index.d.mts describes its options.
import { createAuthMiddleware } from "better-auth/api";
import { endpoints } from "./endpoints.mjs";
import { hold } from "./held.mjs";
import { guardSession } from "./logins.mjs";
import * as passwords from "./passwords.mjs";
import * as signUps from "./sign-ups.mjs";
import { State } from "./state.mjs";

export function tracio(options = {}) {
  demand(typeof options.backend?.decide === "function", "backend must be a Backend, from tracio-agent/backend");
  demand(options.endpoint && typeof options.endpoint === "string", "endpoint must be the URL of the public port");
  demand(/^pk_/.test(options.publicKey), "publicKey is shown to browsers, and must be the key that starts with pk_");
  demand(!options.sendCode !== !options.secondFactor, "give either sendCode or secondFactor, to answer a review with");

  // Better Auth makes a `context` for each call, and shows the same one to its hooks.
  const states = new WeakMap();
  const stateOf = (ctx) => {
    if (!states.has(ctx.context)) states.set(ctx.context, new State(options, ctx));
    return states.get(ctx.context);
  };
  const onCreate = (guard) => ({
    create: { before: async (row, ctx) => (ctx ? guard(stateOf(ctx), row) : undefined) },
  });
  const at = (paths, step) => ({
    matcher: ({ path }) => paths.includes(path),
    handler: createAuthMiddleware(async (ctx) => void (await step(stateOf(ctx), ctx))),
  });

  return {
    id: "tracio",
    schema: { user: { fields: { tracioSignUp: { type: "string", required: false, input: false, returned: false } } } },
    init({ options: { plugins } }) {
      const ids = plugins.map(({ id }) => id);
      // Otherwise a login could be held, and released with a code, before that plug-in had seen it.
      demand(ids.indexOf("two-factor") < ids.indexOf("tracio"), "put this plug-in after twoFactor()");
      const databaseHooks = { user: onCreate(signUps.guardUser), session: onCreate(guardSession) };
      return { options: { databaseHooks, emailAndPassword: { revokeSessionsOnPasswordReset: true } } };
    },
    hooks: {
      before: [
        at([signUps.PATH], signUps.undoOnFailure),
        at(passwords.RESET_PATHS, passwords.guardReset),
        at(Object.keys(passwords.CHANGES), passwords.noteWhoseChanges),
      ],
      after: [
        at([signUps.PATH], signUps.finish),
        at(Object.keys(passwords.SIGN_INS), passwords.countFailure),
        at(Object.keys(passwords.CHANGES), passwords.revokeDevices),
        {
          matcher: ({ context }) => Boolean(states.get(context)?.withheld),
          handler: createAuthMiddleware((ctx) => hold(stateOf(ctx), ctx)),
        },
      ],
    },
    endpoints: endpoints(stateOf),
  };
}

export const heldLogin = (auth, headers) => auth.api.tracioHeldLogin({ headers });

export const release = (auth, headers) => auth.api.tracioRelease({ headers, asResponse: true });

function demand(isMet, message) {
  if (!isMet) throw new TypeError(`tracio: ${message}`);
}
