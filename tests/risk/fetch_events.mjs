// Prints a site's events, oldest first, as Fingerprint's Node SDK reads them one by one.
import { FingerprintServerApiClient } from "@fingerprint/node-sdk";

const [origin, apiKey] = process.argv.slice(2);
const client = new FingerprintServerApiClient({
  apiKey,
  fetch: (url, init) => {
    const { pathname, search } = new URL(url);
    return fetch(origin + pathname + search, init);
  },
});
const { events } = await client.searchEvents({ reverse: true, min_suspect_score: -1 });
console.log(JSON.stringify(await Promise.all(events.map((event) => client.getEvent(event.event_id)))));
