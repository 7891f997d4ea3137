// Makes one call of the npm package's backend client, and prints its result or its error.
import { json } from "node:stream/consumers";

import { Backend } from "../../tracio/agent/backend.mjs";

const { options, method, parameters } = await json(process.stdin);
try {
  console.log(JSON.stringify({ result: (await new Backend(options)[method](...parameters)) ?? null }));
} catch (error) {
  console.log(JSON.stringify({ error: { name: error.name, status: error.status, code: error.code } }));
}
