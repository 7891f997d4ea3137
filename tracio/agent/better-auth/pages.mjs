// The plug-in's pages. They are in a module, since bundlers and edge runtimes leave it no files to read.
const HEADERS = {
  "Content-Type": "text/html; charset=utf-8",
  "Cache-Control": "no-store",
  "Content-Security-Policy": "frame-ancestors 'none'",
};

const escaped = (text) => String(text).replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);

function page(title, content, status = 200) {
  const html = `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${title}</title>
<style>
  :root { color-scheme: light dark; }
  body { max-width: 34rem; margin: 12vh auto; padding: 0 1rem; font: 16px/1.5 system-ui, sans-serif; }
  input, button { padding: 0.4rem 0.7rem; font: inherit; }
  th, td { padding: 0.3rem 1rem 0.3rem 0; text-align: left; }
</style>
<main><h1>${title}</h1>${content}</main>
</html>`;
  return new Response(html, { status, headers: HEADERS });
}

export const message = (text, status) => page("Sorry", `<p role="alert">${escaped(text)}</p>`, status);

export const identify = ({ endpoint, publicKey }) =>
  page(
    "Signing you in",
    `<form method="post" action="resume" data-endpoint="${escaped(endpoint)}" data-public-key="${escaped(publicKey)}">
  <input type="hidden" name="tracio_event_id">
  <button>Continue</button>
</form>
<script type="module">
  const form = document.querySelector("form");
  const [publicKey, endpoint] = [form.dataset.publicKey, form.dataset.endpoint.replace(/\\/$/, "")];
  const script = Object.assign(document.createElement("script"), { src: endpoint + "/v1/agent.js" });
  const loaded = new Promise((onload, onerror) => document.head.append(Object.assign(script, { onload, onerror })));
  const identified = loaded.then(() => Tracio.start({ publicKey, endpoint }).get()).then((result) => result.event_id);
  const late = new Promise((resolve) => setTimeout(resolve, 5000, ""));
  form.tracio_event_id.value = await Promise.race([identified.catch(() => ""), late]);
  form.submit();
</script>`,
  );

export const code = (alert, status) =>
  page(
    "Confirm that it is you",
    `${alert ? `<p role="alert">${escaped(alert)}</p>` : "<p>We have sent a code to your e-mail address.</p>"}
<form method="post" action="verify-code">
  <label>Code <input name="code" autocomplete="one-time-code" autocapitalize="characters" required autofocus></label>
  <button>Continue</button>
  <p><button formaction="resume" formnovalidate>Send it again</button></p>
</form>`,
    status,
  );

const row = ({ id, browser, os, country, last_seen_at }) => `<tr>
  <td>${escaped(browser ?? "A browser")}${os ? ` on ${escaped(os)}` : ""}</td>
  <td>${escaped(country ?? "Unknown")}</td>
  <td>${new Date(last_seen_at).toUTCString()}</td>
  <td><button name="id" value="${escaped(id)}">Remove</button></td>
</tr>`;

export const devices = (found) =>
  page(
    "Your devices",
    found.length
      ? `<p>A browser that you remove must confirm its next login. That does not sign it out.</p>
<form method="post" action="revoke-device">
  <table><tr><th>Browser</th><th>Country</th><th>Last seen</th><td></td></tr>${found.map(row).join("")}</table>
</form>`
      : "<p>No browser is remembered for your account.</p>",
  );
