import { attempt } from "../attempt.js";
import { inBlankFrame } from "../built-ins.js";
import { filter, map, some } from "../lists.js";
import { words } from "../words.js";
import { isPatched } from "./native.js";

const NAVIGATOR = words("userAgent platform vendor languages plugins hardwareConcurrency deviceMemory maxTouchPoints");
// Each is a name, and what has it in a window.
const DETAILS = [
  ...map(NAVIGATOR, (name) => [name, (view) => view.navigator]),
  ["width", (view) => view.screen],
  ["getParameter", (view) => view.WebGL2RenderingContext?.prototype],
];

function isReplaced(view, [name, ownerIn]) {
  const owner = ownerIn(view);
  return !!owner && (name === "getParameter" ? isPatched(owner, name, owner) : isPatched(owner, name));
}

function valueIn(view, [name, ownerIn]) {
  const value = ownerIn(view)[name];
  return typeof value === "function" ? null : `${value}`;
}

/**
 * Disguises replace these, and so do privacy extensions. A site's own scripts, such as recorders of sessions, wrap
 * them too, but only in their own window, and pass the true answer on.
 */
export function readPatchedDetails() {
  const replaced = filter(DETAILS, (detail) => isReplaced(window, detail));
  const isForeign = (view) =>
    some(replaced, (detail) => isReplaced(view, detail) || valueIn(view, detail) !== valueIn(window, detail));
  if (!replaced.length) return false;
  // A sandboxed page cannot reach into a frame.
  return attempt(() => inBlankFrame(isForeign)) ?? some(replaced, (detail) => valueIn(window, detail) !== null);
}
