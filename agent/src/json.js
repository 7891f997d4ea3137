import { original } from "./built-ins.js";

const json = () => original("JSON", ["parse", "stringify"]);

/** Old libraries give arrays, dates or all objects a toJSON that returns JSON, which would then be encoded twice. */
function withoutLibraries(key, converted) {
  const value = this[key];
  if (value instanceof Date) return converted && value.toISOString();
  const toJSON = value?.toJSON;
  return toJSON && (toJSON === [].toJSON || toJSON === {}.toJSON) ? value : converted;
}

export const toJson = (value) => json().stringify(value, withoutLibraries);
export const fromJson = (text) => json().parse(text);
