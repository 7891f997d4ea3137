import { attempt } from "./attempt.js";
import { every } from "./lists.js";

/** The browser's own, whatever library has taken the global name. */
export const NativePromise = (async () => {})().constructor;

/** Calls the action with the window of a frame that the page's scripts and styles have not touched. It is slow. */
export function inBlankFrame(action) {
  const frame = document.createElement("iframe");
  // Set this way, a style passes a Content-Security-Policy.
  frame.style.setProperty("display", "none", "important");
  document.documentElement.appendChild(frame);
  try {
    return action(frame.contentWindow);
  } finally {
    frame.parentNode.removeChild(frame);
  }
}

// A polyfill may print as native, but unlike the browser's function it has a prototype.
const isOriginal = (action) => typeof action === "function" && !action.prototype && /\[native code]/.test(action);
const fromFrame = {};

/** A global such as Math, in which these functions are the browser's own. A sandboxed page has only the page's. */
export function original(name, functions) {
  const pagesOwn = globalThis[name];
  if (every(functions, (each) => isOriginal(pagesOwn?.[each]))) return pagesOwn;
  return (fromFrame[name] ??= attempt(() => inBlankFrame((view) => view[name])) ?? pagesOwn);
}
