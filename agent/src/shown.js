import { NativePromise } from "./built-ins.js";

/** Chromium runs pages that the user may open next. Until then there is no visit, and no true window. */
export const whenShown = () =>
  new NativePromise((resolve) => document.addEventListener("prerenderingchange", resolve, { once: true }));
