/** A driver keeps its own copies of built-ins on the window, under one long prefix that its users often rename. */
export const readDriverGlobals = () =>
  Object.keys(window).some((name) => {
    const prefix = /^(.{16,})Array$/.exec(name)?.[1];
    return prefix && window[name] === Array && `${prefix}Promise` in window && `${prefix}Symbol` in window;
  });
