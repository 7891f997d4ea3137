// The example with Better Auth's other ways in. The header X-Settings picks a variant.
import { createServer } from "node:http";
import { betterAuth } from "better-auth";
import { getMigrations } from "better-auth/db/migration";
import { fromNodeHeaders, toNodeHandler } from "better-auth/node";
import { bearer, emailOTP, genericOAuth, magicLink, twoFactor, username } from "better-auth/plugins";
import Database from "better-sqlite3";
import { heldLogin, release, tracio } from "tracio-agent/better-auth";
import { backend, options, site } from "./auth.js";

const mail = (address, text) => console.log(`To: ${address}\n${text}`);
const provider = {
  providerId: "other",
  clientId: "shop",
  authorizationUrl: `${options.baseURL}/authorize`,
  tokenUrl: `${options.baseURL}/token`,
  getToken: async ({ code }) => ({ accessToken: code }),
  getUserInfo: async ({ accessToken: email }) => ({ id: email, email, name: "Ann", emailVerified: true }),
};
const others = () => [
  bearer(),
  username({ usernameValidator: () => true, maxUsernameLength: 99 }),
  twoFactor({ skipVerificationOnEnable: true }),
  magicLink({ sendMagicLink: ({ email, url }) => mail(email, url) }),
  emailOTP({ sendVerificationOTP: ({ email, otp }) => mail(email, `OTP ${otp}`) }),
  genericOAuth({ config: [provider] }),
];
const usual = {
  ...options,
  plugins: [...others(), ...options.plugins],
  session: { cookieCache: { enabled: true } },
  emailAndPassword: {
    ...options.emailAndPassword,
    password: { hash: btoa, verify: (it) => btoa(it.password) === it.hash },
  },
};
const facts = (action, { headers }) => ({ plan: headers.get("X-Plan") ?? action });
const fail = () => Promise.reject(new Error("the database is gone"));
const variants = {
  usual,
  hiding: {
    ...usual,
    emailAndPassword: { ...usual.emailAndPassword, requireEmailVerification: true },
    emailVerification: {
      autoSignInAfterVerification: true,
      sendVerificationEmail: ({ user, url }) => mail(user.email, url),
    },
  },
  failingUser: { ...usual, databaseHooks: { user: { create: { before: fail } } } },
  failingAccount: { ...usual, databaseHooks: { account: { create: { before: fail } } } },
  serial: { ...usual, database: new Database(":memory:"), advanced: { database: { generateId: "serial" } } },
  card: { ...usual, plugins: [...others(), tracio({ backend, ...site, secondFactor: "/card", facts })] },
};
for (const each of [usual, variants.serial]) await (await getMigrations(each)).runMigrations();
const auths = Object.fromEntries(Object.entries(variants).map(([name, each]) => [name, betterAuth(each)]));

const { hostname, port } = new URL(options.baseURL);
createServer(async (request, response) => {
  const auth = auths[JSON.parse(request.headers["x-settings"] ?? "{}").variant ?? "usual"];
  const headers = fromNodeHeaders(request.headers);
  if (request.url.startsWith("/api/auth/")) return toNodeHandler(auth)(request, response);
  if (request.url !== "/card") return response.end("home");
  if (request.method === "POST") return toNodeHandler(() => release(auth, headers))(request, response);
  const login = await heldLogin(auth, headers);
  response.end(login ? `${login.action} of ${login.user.email}` : "nobody");
}).listen(port, hostname);
