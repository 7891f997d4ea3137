// Reads an event with Fingerprint's SDK in each of its regions. A call to any host but ours is stopped here.
import { json } from "node:stream/consumers";

import { FingerprintServerApiClient, Region } from "@fingerprint/node-sdk";

import { fetchAt } from "../../tracio/agent/backend.mjs";

const { url, apiKey, eventId } = await json(process.stdin);
const realFetch = globalThis.fetch;
globalThis.fetch = (asked, options) =>
  String(asked).startsWith(`${url}/`) ? realFetch(asked, options) : Promise.reject(new Error(`it called ${asked}`));

const read = {};
for (const region of [undefined, ...Object.values(Region)]) {
  const client = new FingerprintServerApiClient({ apiKey, region, fetch: fetchAt(url) });
  read[region] = (await client.getEvent(eventId)).event_id;
}
console.log(JSON.stringify(read));
