// Asks the agent for each site in the query, and then BotD. Posts the answers to the page's own server.
const query = new URLSearchParams(location.search);
const agents = query.getAll("key").map((publicKey) => Tracio.start({ publicKey, watch: true }));
const post = (report) => fetch("/report", { method: "POST", body: JSON.stringify(report) });

async function ask() {
  const report = { events: [] };
  for (const agent of agents) report.events.push((await agent.get({ timeoutMs: 60000 })).event_id);
  if (query.has("botd")) {
    const { load } = await import("/botd.js");
    report.botd = (await load({ monitoring: false })).detect().bot;
  }
  const typed = [...document.querySelectorAll("input")].map((field) => field.value);
  return { ...report, typed };
}

const finish = () => ask().then(post, (error) => post({ error: String(error) }));

/** Where each control's centre is on the screen, for input that comes through the system. */
function centres() {
  const left = window.mozInnerScreenX ?? screenX + (outerWidth - innerWidth) / 2;
  const top = window.mozInnerScreenY ?? screenY + outerHeight - innerHeight - (outerWidth - innerWidth) / 2;
  const centre = ({ x, y, width, height }) => [Math.round(left + x + width / 2), Math.round(top + y + height / 2)];
  return [...document.querySelectorAll("input, button")].map((control) => centre(control.getBoundingClientRect()));
}

if (query.has("form")) {
  addEventListener("submit", (submission) => {
    submission.preventDefault();
    finish().then(() => query.has("by_hand") && location.reload());
  });
  if (query.has("by_hand")) addEventListener("load", () => setTimeout(() => post({ centres: centres() }), 200));
} else {
  setTimeout(finish, Number(query.get("wait_ms")));
}
