// Plays the CDN for deploy/cdn-worker.mjs: node cdn.js PORT TRACIO_URL
import { createServer } from "node:http";
import { Readable } from "node:stream";

import worker from "../../deploy/cdn-worker.mjs";

const [port, TRACIO_URL] = process.argv.slice(2);

createServer(async (incoming, outgoing) => {
  const headers = { ...incoming.headers, "cf-connecting-ip": incoming.socket.remoteAddress };
  const body = incoming.method === "POST" ? Readable.toWeb(incoming) : null;
  const request = new Request(`http://localhost${incoming.url}`, { method: incoming.method, headers, body, duplex: "half" });
  const response = await worker.fetch(request, { TRACIO_URL });
  outgoing.writeHead(response.status, [...response.headers].flat()).end(Buffer.from(await response.arrayBuffer()));
}).listen(port, "127.0.0.1");
