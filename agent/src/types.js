import { attempt } from "./attempt.js";
import { filter, map, namesOf } from "./lists.js";

const MAX_STRING_CHARS = 680; // of three bytes each, within the server's 2,048
const MAX_LIST_ITEMS = 256;

// An extension can make a browser API return anything, and the server refuses a wrong type.
export const string = (value) => (typeof value === "string" && value ? value.slice(0, MAX_STRING_CHARS) : null);
export const number = (value) => (Number.isFinite(value) && value >= 0 ? value : null);
export const boolean = (value) => (typeof value === "boolean" ? value : null);
export const list = (value) =>
  Array.isArray(value) ? filter(map(value, string), Boolean).slice(0, MAX_LIST_ITEMS) : null;

/** Reads a table of `name: [type, read]` into a flat object. An entry that throws or has the wrong type is null. */
export function readTable(table) {
  const values = {};
  for (const name of namesOf(table)) {
    const [type, read] = table[name];
    values[name] = attempt(() => type(read()));
  }
  return values;
}
