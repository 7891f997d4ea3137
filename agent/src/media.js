import { filter } from "./lists.js";
import { words } from "./words.js";

export const media = (query) => matchMedia(`(${query})`).matches;

/** The feature's first value that matches, or undefined if the browser lacks the feature. */
export const mediaValue = (feature, values) => filter(words(values), (value) => media(`${feature}: ${value}`))[0];
export const mediaFlag = (feature, on, off) =>
  ({ [on]: true, [off]: false })[mediaValue(feature, `${on} ${off}`)];
