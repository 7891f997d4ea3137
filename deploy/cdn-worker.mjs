// A Cloudflare Worker for the route www.example.com/id/*. It serves the agent and the endpoint from your site's own
// name and addresses. Set its variable TRACIO_URL to the public port's HTTPS address.

export default {
  fetch(request, { TRACIO_URL }) {
    const { pathname, search } = new URL(request.url);
    if (!pathname.startsWith("/id/v1/")) return new Response(null, { status: 404 });
    const headers = new Headers(request.headers);
    headers.set("X-Visitor-Address", request.headers.get("CF-Connecting-IP") ?? "");
    // The site's other cookies are none of tracio's business.
    const cookies = (headers.get("Cookie") ?? "").split("; ").filter((cookie) => cookie.startsWith("tracio_"));
    headers.set("Cookie", cookies.join("; "));
    const target = TRACIO_URL + pathname.slice("/id".length) + search;
    return fetch(target, { method: request.method, headers, body: request.body, duplex: "half" });
  },
};
