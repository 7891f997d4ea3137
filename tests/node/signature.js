// Whether Fingerprint's SDK accepts a webhook's signature, under each of the secrets.
import { json } from "node:stream/consumers";

import { isValidWebhookSignature } from "@fingerprint/node-sdk";

const { header, body, secrets } = await json(process.stdin);
const data = Buffer.from(body);
console.log(JSON.stringify(secrets.map((secret) => isValidWebhookSignature({ header, data, secret }))));
