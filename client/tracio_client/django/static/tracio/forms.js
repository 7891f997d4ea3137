// Adds a fresh event ID to a form as it is sent. The ID is empty if the agent is blocked, fails or is slow.
(() => {
  const TIMEOUT_MS = 5000;
  const FIELD = "tracio_event_id";
  const { endpoint, publicKey } = document.currentScript.dataset;
  const scope = document.currentScript.closest("form") ?? document;
  const { requestSubmit } = HTMLFormElement.prototype; // a field's name can hide a form's own members
  const states = (window.tracioForms ??= new WeakMap()); // shared, since a page may have the tag twice

  const script = Object.assign(document.createElement("script"), { src: `${endpoint}/v1/agent.js` });
  const loaded = new Promise((resolve, reject) => Object.assign(script, { onload: resolve, onerror: reject }));
  const agent = loaded.then(() => Tracio.start({ publicKey, endpoint, watch: true }));
  agent.catch(() => {});
  document.head.append(script);

  window.tracioEventId = () => {
    const identified = agent.then((started) => started.get()).then((result) => result.event_id);
    const late = new Promise((resolve) => setTimeout(resolve, TIMEOUT_MS, ""));
    return Promise.race([identified.catch(() => ""), late]);
  };

  // Before the page's own handlers, which then run once, with the ID in place.
  scope.addEventListener("submit", send, { capture: true });
  addEventListener("DOMContentLoaded", () => {
    for (const form of document.querySelectorAll("form[data-tracio-send]")) requestSubmit.call(form);
  });
  history.replaceState(history.state, ""); // so that a reload does not send a used ID again

  async function send(submission) {
    const { target: form, submitter } = submission;
    const read = (name) => submitter?.getAttribute(`form${name}`) ?? form.getAttribute(name) ?? "";
    const isOurs =
      read("method").toLowerCase() === "post" && new URL(read("action"), location).origin === location.origin;
    if (!isOurs || states.get(form) === "sending") return;
    submission.preventDefault();
    submission.stopImmediatePropagation();
    if (states.has(form)) return;
    states.set(form, "identifying");
    const value = await tracioEventId();
    await new Promise((resolve) => setTimeout(resolve)); // a form cannot be sent from within its own event
    const field = form.querySelector(`[name=${FIELD}]`) ?? form.appendChild(document.createElement("input"));
    Object.assign(field, { type: "hidden", name: FIELD, value });
    states.set(form, "sending");
    try {
      requestSubmit.call(form, submitter?.form === form ? submitter : null);
    } finally {
      states.delete(form);
    }
  }
})();
