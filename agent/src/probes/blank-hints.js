import { slow } from "../sources/index.js";

/** Chromium empties its detailed client hints when the user agent is set from outside. */
export const readBlankHints = () => slow.hints.fullVersionList.length === 0;
