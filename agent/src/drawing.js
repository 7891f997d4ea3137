import { assign } from "./lists.js";

export const newCanvas = (width, height, view = window) =>
  assign(view.document.createElement("canvas"), { width, height });

/** A canvas out of reach of the page's CSS, language and direction. */
export function context2d(width, height, view = window) {
  // Firefox rounds an element's font sizes according to the zoom, but not an OffscreenCanvas's.
  const canvas = view.OffscreenCanvas ? new view.OffscreenCanvas(width, height) : newCanvas(width, height, view);
  // Drawing on the CPU is quicker to read back, and survives a laptop's change of GPU.
  const context = canvas.getContext("2d", { willReadFrequently: true });
  // Without geometricPrecision, Chromium on Linux hints text according to the monitor's scale.
  return assign(context, { lang: "en", direction: "ltr", textRendering: "geometricPrecision" });
}

export function textWidth(context, family) {
  context.font = `400px ${family}`;
  return context.measureText("Wm1il@gQ").width;
}
