import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { betterAuth } from "better-auth";
import { getMigrations } from "better-auth/db/migration";
import { toNodeHandler } from "better-auth/node";
import { options, site } from "./auth.js";

await (await getMigrations(options)).runMigrations();
const handleAuth = toNodeHandler(betterAuth(options));
const files = {
  "/": ["text/html", readFileSync("page.html")],
  "/page.js": ["text/javascript", readFileSync("dist/page.js")],
  "/site.json": ["application/json", JSON.stringify(site)],
};

const { hostname, port } = new URL(options.baseURL);
createServer((request, response) => {
  if (request.url.startsWith("/api/auth/")) return handleAuth(request, response);
  const [type, content] = files[request.url.split("?")[0]] ?? ["text/plain"];
  response.writeHead(content ? 200 : 404, { "Content-Type": type }).end(content);
}).listen(port, hostname, () => console.log(`Sign up at ${options.baseURL}`));
