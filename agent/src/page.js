import { TracioError } from "./errors.js";

/** Only a browser can make an object whose type is "undefined", so an imitation of a page lacks this. */
export const isRealPage = () =>
  typeof document === "object" && typeof document.all === "undefined" && document.all !== undefined;

/** Partytown runs scripts in a worker that imitates the page. There every visitor would look like a disguised bot. */
export function requireRealPage() {
  if (isRealPage()) return;
  const message = "tracio must run in the page itself, and not in a worker, as under Partytown";
  console.error(message);
  throw new TracioError("unsupported_context", message);
}
