import Database from "better-sqlite3";
import { Backend } from "tracio-agent/backend";
import { tracio } from "tracio-agent/better-auth";

const { TRACIO_SECRET_KEY: secretKey, TRACIO_PUBLIC_KEY: publicKey } = process.env;
const mail = (user, text) => console.log(`To: ${user.email}\n${text}`); // a real app sends it

export const site = { endpoint: "http://127.0.0.1:8080", publicKey };
export const backend = new Backend({ url: "http://127.0.0.1:8081", secretKey, onOutage: "review" });

export const options = {
  baseURL: "http://127.0.0.1:3000",
  secret: "only for this example, so it need not be secret",
  database: new Database("shop.sqlite"),
  emailAndPassword: { enabled: true, sendResetPassword: ({ user, url }) => mail(user, url) },
  plugins: [tracio({ backend, ...site, sendCode: ({ user, code }) => mail(user, `Your code is ${code}`) })],
};
