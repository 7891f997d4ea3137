// Serves a module's `fetch` handler in the sandbox of Next.js's edge runtime, bundled with nothing of Node's.
import { EdgeRuntime, runServer } from "edge-runtime";

import { buildSync } from "../../../agent/node_modules/esbuild/lib/main.js";

const [path, port] = process.argv.slice(2);
const bundle = buildSync({ entryPoints: [path], bundle: true, format: "iife", globalName: "handler", write: false });
const listen = 'addEventListener("fetch", (event) => event.respondWith(handler.default.fetch(event.request)));';
const runtime = new EdgeRuntime({ initialCode: bundle.outputFiles[0].text + listen });
await runServer({ runtime, host: "127.0.0.1", port: Number(port) });
