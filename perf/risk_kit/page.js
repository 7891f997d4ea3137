// Asks the agent for each site in the query, and then BotD. Posts the answers to the page's own server.
const query = new URLSearchParams(location.search);
const report = {};
try {
  await new Promise((resolve) => setTimeout(resolve, Number(query.get("wait_ms"))));
  report.events = [];
  for (const publicKey of query.getAll("key")) {
    report.events.push((await Tracio.start({ publicKey }).get({ timeoutMs: 60000 })).event_id);
  }
  if (query.has("botd")) {
    const { load } = await import("/botd.js");
    report.botd = (await load({ monitoring: false })).detect().bot;
  }
} catch (error) {
  report.error = String(error);
}
await fetch("/report", { method: "POST", body: JSON.stringify(report) });
