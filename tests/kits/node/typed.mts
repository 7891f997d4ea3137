// Compiled against the npm package, and never run.
import { betterAuth } from "better-auth";
import { createAuthClient } from "better-auth/client";
import { Backend } from "tracio-agent/backend";
import { heldLogin, tracio } from "tracio-agent/better-auth";
import { tracioClient } from "tracio-agent/better-auth/client";

const site = { endpoint: "http://127.0.0.1:8080", publicKey: "pk_1" };
const backend = new Backend({ url: "http://127.0.0.1:8081", secretKey: "sk", onOutage: "review" });
const auth = betterAuth({ plugins: [tracio({ backend, ...site, sendCode: ({ user, code }) => user.email + code })] });
await auth.api.signInEmail({ body: { email: (await heldLogin(auth, new Headers()))!.user.email, password: "" } });

const client = createAuthClient({ plugins: [tracioClient(site)] });
await client.signIn.email({ email: "", password: "" });
for (const { id } of (await client.tracio.devices()).data ?? []) await client.tracio.revokeDevice({ id });

// @ts-expect-error: a review needs an answer
tracio({ backend, ...site });
// @ts-expect-error: there is no such field
await client.tracio.verifyCode({ otp: "" });
