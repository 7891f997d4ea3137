import { some } from "../lists.js";
import { words } from "../words.js";
import { isPatched } from "./native.js";

const DETAILS = words("userAgent platform vendor languages plugins hardwareConcurrency deviceMemory maxTouchPoints");

/** Disguises replace these, and so do privacy extensions. */
export function readPatchedDetails() {
  const webgl = globalThis.WebGL2RenderingContext?.prototype;
  return (
    some(DETAILS, (name) => isPatched(navigator, name)) ||
    isPatched(screen, "width") ||
    (!!webgl && isPatched(webgl, "getParameter", webgl))
  );
}
