import { isEngine } from "../engine.js";
import { isNative } from "./native.js";

/** Chromium formats a logged error's stack only for a listener: open developer tools, or most drivers. */
export function readConsoleWatched() {
  // Error reporters wrap the page's console and read stacks too. A new context has methods of its own.
  const { debug } = console.context?.() ?? console;
  if (!isEngine("blink") || !isNative(debug, "debug")) return null;
  const pagesOwn = Object.getOwnPropertyDescriptor(Error, "prepareStackTrace");
  let isWatched = false;
  const value = () => ((isWatched = true), "tracio: checking for developer tools");
  Object.defineProperty(Error, "prepareStackTrace", { value, configurable: true });
  try {
    debug(new Error());
  } finally {
    if (pagesOwn) Object.defineProperty(Error, "prepareStackTrace", pagesOwn);
    else delete Error.prepareStackTrace;
  }
  return isWatched;
}
