"use strict";

const EXPLANATIONS = {
  token: "Recognised by the token that this browser keeps.",
  hardware: "Recognised without a token: the hardware is the same and the other signals fit.",
  software: "Recognised without a token: the hardware differs, but the other signals fit.",
  new:
    "A new visitor: this browser brought no token, and no known device was a sure match. " +
    "Try a private window, or forget the token.",
  split:
    "A new ID. Two windows with separate storage have taken turns under one ID, as two identical machines would, " +
    "so this one was split off.",
  unsure:
    "A new ID. Without the token, the signals were not proof enough. That happens when many devices look like this " +
    "one, or when two windows with separate storage have taken turns here, as two identical machines would.",
};
const LIST_PREVIEW_ITEMS = 3;

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

let forgottenId; // the visitor that this page was, before its token was dropped

function explanation({ match, split, degraded, risk }) {
  if (split) return EXPLANATIONS.split;
  if (match !== "new") return EXPLANATIONS[match];
  if (degraded) return "A new ID, because the server could not reach its profiles.";
  if (!forgottenId && !risk?.some(({ code }) => code === "twin_run")) return EXPLANATIONS.new;
  return EXPLANATIONS.unsure;
}

// The admin port listens on the server's own machine, so only there is its address known. The link that the server
// prints has a ticket in its fragment, which signs one in.
function showDashboardLink(eventId) {
  const link = byId("dashboard");
  const [next, ticket] = [`/events/${eventId}?${new URLSearchParams({ site: publicKey })}`, location.hash.slice(1)];
  const path = ticket ? `/login?${new URLSearchParams({ ticket, next })}` : next;
  link.href = `http://${location.hostname}:${link.dataset.port}${path}`;
  link.hidden = link.dataset.port === "0" || !["localhost", "127.0.0.1", "[::1]"].includes(location.hostname);
}

function showIdentity(result) {
  const hidden = result.visitor_id === undefined;
  byId("visitor-id").textContent = hidden ? "hidden" : result.visitor_id;
  byId("match").textContent = hidden ? "–" : result.match;
  byId("confidence").textContent = hidden ? "–" : `${(100 * result.confidence).toFixed(1)}%`;
  byId("first-seen").textContent = hidden
    ? "–"
    : new Date(result.first_seen_at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  byId("explanation").textContent = hidden
    ? `This site shows browsers only the event's ID: ${result.event_id}`
    : explanation(result);
  showDashboardLink(result.event_id);
}

function showRisk({ suspect_score, risk }) {
  const row = ({ code, points, message }) =>
    element("li", {}, element("b", {}, `+${points}`), element("code", {}, code), element("span", {}, message));
  byId("score").textContent = suspect_score ?? "hidden";
  byId("findings").replaceChildren(...[...(risk ?? [])].sort((one, other) => other.points - one.points).map(row));
  byId("risk-note").textContent = !risk
    ? "This site shows browsers no verdict. “tracio site set NAME --show-risk” changes that."
    : risk.length === 0
      ? "Nothing about this visit is suspicious."
      : "";
}

function showTimings(timings, callMs) {
  const serverMs = Object.values(timings).reduce((sum, ms) => sum + ms, 0);
  const row = ([stage, ms]) =>
    element(
      "tr",
      {},
      element("th", { scope: "row" }, stage),
      element("td", {}, element("progress", { max: serverMs || 1, value: ms })),
      element("td", {}, `${ms.toFixed(3)} ms`),
    );
  byId("timings").replaceChildren(...Object.entries(timings).map(row));
  byId("total").textContent = `${serverMs.toFixed(2)} ms in all. The whole call took ${callMs.toFixed(0)} ms.`;
}

function signalValue(value) {
  if (value === null) return element("dd", { className: "absent" }, "unknown");
  if (!Array.isArray(value)) return element("dd", {}, String(value));
  if (value.length === 0) return element("dd", { className: "absent" }, "none");
  if (value.length <= LIST_PREVIEW_ITEMS) return element("dd", {}, value.join(", "));
  return element("dd", {}, element("details", {}, element("summary", {}, `${value.length} items`), value.join(", ")));
}

function showValues(id, values) {
  const row = ([name, value]) => element("div", {}, element("dt", {}, name), signalValue(value));
  byId(id).replaceChildren(...Object.entries(values).map(row));
}

function showError(message) {
  Object.assign(byId("error"), { textContent: message, hidden: !message });
}

async function identify(agent) {
  const buttons = document.querySelectorAll("button");
  buttons.forEach((button) => (button.disabled = true));
  try {
    const started = performance.now();
    const result = await agent.get({ details: true });
    showTimings(result.timings, performance.now() - started);
    showIdentity(result);
    showRisk(result);
    showValues("signals", result.signals);
    showValues("probes", result.probes);
    showError("");
  } catch (error) {
    showError(`${error.message} (${error.code})`);
  } finally {
    buttons.forEach((button) => (button.disabled = false));
  }
}

const publicKey = new URLSearchParams(location.search).get("key");
if (publicKey) {
  const agent = Tracio.start({ publicKey, watch: true });
  byId("again").addEventListener("click", () => identify(agent));
  byId("forget").addEventListener("click", async () => {
    forgottenId = byId("visitor-id").textContent;
    await agent.forget();
    identify(agent);
  });
  identify(agent);
} else {
  showError("Add ?key=PUBLIC_KEY to this page's address. The command “tracio site add NAME” prints one.");
}
