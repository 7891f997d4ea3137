import { attempt } from "./attempt.js";

const MAX_STRING_CHARS = 680; // of three bytes each, within the server's 2,048
const MAX_LIST_ITEMS = 256;

// An extension can make a browser API return anything, and the server refuses a wrong type.
export const string = (value) => (typeof value === "string" && value ? value.slice(0, MAX_STRING_CHARS) : null);
export const number = (value) => (Number.isFinite(value) && value >= 0 ? value : null);
export const boolean = (value) => (typeof value === "boolean" ? value : null);
export const list = (value) =>
  Array.isArray(value) ? value.map(string).filter(Boolean).slice(0, MAX_LIST_ITEMS) : null;

/** Reads a table of `name: [type, read]` into a flat object. An entry that throws or has the wrong type is null. */
export const readTable = (table) =>
  Object.fromEntries(Object.entries(table).map(([name, [type, read]]) => [name, attempt(() => type(read()))]));
