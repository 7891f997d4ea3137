/** Resolves when the promise does, or after `ms`. */
export const within = (ms, promise) =>
  new Promise((resolve) => {
    const timer = setTimeout(resolve, ms);
    promise.then(() => resolve(clearTimeout(timer)));
  });
