// Serves the npm package's fake on a port. /visit takes the arguments of `visit`.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { FakeTracio } from "../../tracio/agent/testing.mjs";

const fake = new FakeTracio();
fake.addRule("new-device", "review", (d) => d.action === "login" && d.account?.new_device, { always: true });
fake.addRule("too-much", "block", (d) => d.facts.amount > 500);

createServer(async (request, response) => {
  const { url, method, headers } = request;
  const body = await text(request);
  if (url === "/visit") return response.end(fake.visit(...JSON.parse(body)));
  const answer = await fake.fetch(`http://127.0.0.1${url}`, { method, headers, body });
  response.writeHead(answer.status).end(await answer.text());
}).listen(Number(process.argv[2]), "127.0.0.1");
