// Serves a module's `fetch` handler on a port, in Node or Bun.
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const [path, port] = process.argv.slice(2);
const { default: handler } = await import(path);
createServer(async (request, response) => {
  const answer = await handler.fetch(new Request("http://127.0.0.1", { method: "POST", body: await text(request) }));
  response.end(await answer.text());
}).listen(Number(port), "127.0.0.1");
