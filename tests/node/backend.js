// Makes the call of the backend client that a request describes, and answers with its result or its error.
import { Backend, fetchAt } from "./backend.mjs";

async function call({ options, method, parameters }) {
  if (method === "fetchAt") return (await fetchAt(options.url)(...parameters)).status;
  return (await new Backend(options)[method](...parameters)) ?? null;
}

export default {
  async fetch(request) {
    try {
      return Response.json({ result: await call(await request.json()) });
    } catch ({ name, status, code, message, cause }) {
      return Response.json({ error: { name, status, code, message, cause: cause?.message } });
    }
  },
};
