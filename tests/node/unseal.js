// The event that Fingerprint's SDK finds in a sealed result.
import { json } from "node:stream/consumers";

import { DecryptionAlgorithm, unsealEventsResponse } from "@fingerprint/node-sdk";

const { sealed, keys } = await json(process.stdin);
const candidates = keys.map((key) => ({ key: Buffer.from(key, "base64"), algorithm: DecryptionAlgorithm.Aes256Gcm }));
console.log(JSON.stringify(await unsealEventsResponse(Buffer.from(sealed, "base64"), candidates)));
