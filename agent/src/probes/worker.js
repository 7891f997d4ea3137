import { filter, map, some } from "../lists.js";
import { words } from "../words.js";
import { inWorker } from "../worker.js";

const DETAILS = words("userAgent platform language hardwareConcurrency deviceMemory");
// Systems that an honest browser names for each other, as a tablet does when it asks for desktop sites.
const FAMILIES = [/Win/, /Mac|iPhone|iPad|iPod/, /Linux|Android|X11|BSD/];

/** What a worker's navigator says. A disguise that is applied to pages seldom reaches it. */
export const askWorker = () => inWorker(`{${map(DETAILS, (name) => `${name}:navigator.${name}`)}}`);

function areOtherFamilies(...names) {
  const [one, other] = map(names, (name) => filter(FAMILIES, (family) => family.test(name))[0]);
  return !!one && !!other && one !== other;
}

export const isOtherSystem = ({ userAgent, platform }) =>
  areOtherFamilies(userAgent, navigator.userAgent) ||
  areOtherFamilies(platform, navigator.platform) ||
  /Headless/.test(userAgent) !== /Headless/.test(navigator.userAgent);

// Phones change the platform for desktop sites, so only its family counts.
export const hasOtherDetails = (worker) =>
  some(DETAILS, (name) => name !== "platform" && worker[name] !== navigator[name]);
