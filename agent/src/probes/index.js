import { boolean, readTable } from "../types.js";
import { readWebdriver } from "./webdriver.js";

/** Every probe's type and reader. A probe is evidence about risk: it is never hashed, and has no signal's name. */
const PROBES = {
  webdriver: [boolean, readWebdriver],
};

export const collectProbes = () => readTable(PROBES);
