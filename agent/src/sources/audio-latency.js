import { isAndroid, isWebKit } from "../browser.js";

export function readAudioLatency() {
  // Chromium and Firefox warn of an AudioContext made before a gesture, and desktops are slow to open one.
  if (!isWebKit() && !(isAndroid() && navigator.userActivation.hasBeenActive)) return null;
  const context = new AudioContext();
  const latency = context.baseLatency;
  context.close().catch(() => {});
  return latency;
}
