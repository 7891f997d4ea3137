import { every, some } from "../lists.js";

// WebDriver's helpers leave these behind once a program has looked for an element.
const LEFTOVERS = ["se_exportedFunctionSymbol", "ret_nodes"];

/** A driver keeps its own copies of built-ins on the window, under one long prefix that its users often rename. */
function isDriversCopy(name) {
  const prefix = /^(.{16,})Array$/.exec(name)?.[1];
  return !!prefix && window[name] === Array && `${prefix}Promise` in window && `${prefix}Symbol` in window;
}

export function readDriverGlobals() {
  const names = Object.keys(window);
  return every(LEFTOVERS, (name) => some(names, (each) => each === name)) || some(names, isDriversCopy);
}
