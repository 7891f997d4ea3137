import { isEngine } from "../engine.js";

/** Firefox and Safari refuse their private windows the origin's file system. Chromium gives nothing away. */
export async function readPrivateWindow() {
  // Frames and blocked storage are refused too.
  if (isEngine("blink") || window !== top || !navigator.cookieEnabled || !localStorage) return null;
  try {
    await navigator.storage.getDirectory();
    return false;
  } catch ({ name, message }) {
    return (isEngine("gecko") ? name === "SecurityError" : /transient reason/.test(message)) || null;
  }
}
