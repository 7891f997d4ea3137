import { filter, namesOf } from "../lists.js";
import { media } from "../media.js";

const ACCESSIBILITY = {
  forced_colors: "forced-colors: active",
  inverted_colors: "inverted-colors: inverted",
  more_contrast: "prefers-contrast: more",
  less_contrast: "prefers-contrast: less",
  monochrome: "monochrome",
  reduced_transparency: "prefers-reduced-transparency: reduce",
};

export const readAccessibility = () => filter(namesOf(ACCESSIBILITY), (name) => media(ACCESSIBILITY[name]));
