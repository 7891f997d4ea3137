// Makes the calls that its input names as the Python client does, and prints the milliseconds of each.
import { createInterface } from "node:readline";
import { Backend } from "../../tracio/agent/backend.mjs";

const [url, secretKey] = process.argv.slice(2);
const backend = new Backend({ url, secretKey, onOutage: "block", timeoutMs: 60_000 });
const camel = (name) => name.replace(/_(.)/g, (_, letter) => letter.toUpperCase());

for await (const line of createInterface({ input: process.stdin })) {
  const [name, values, named] = JSON.parse(line);
  const options = Object.fromEntries(Object.entries(named).map(([key, value]) => [camel(key), value]));
  const started = performance.now();
  await backend[camel(name)](...values, options);
  console.log(performance.now() - started);
}
