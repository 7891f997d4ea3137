import { NativePromise } from "./built-ins.js";

/** Resolves when the promise does, or after `ms`. */
export const within = (ms, promise) =>
  new NativePromise((resolve) => {
    const timer = setTimeout(resolve, ms);
    promise.then(() => resolve(clearTimeout(timer)));
  });
