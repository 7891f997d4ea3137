import { words } from "../words.js";

const DETAILS = words("userAgent platform language hardwareConcurrency deviceMemory");
// Systems that an honest browser names for each other, as a tablet does when it asks for desktop sites.
const FAMILIES = [/Win/, /Mac|iPhone|iPad|iPod/, /Linux|Android|X11|BSD/];

/** What a worker's navigator says. A disguise that is applied to pages seldom reaches it. */
export async function askWorker() {
  const source = `postMessage({${DETAILS.map((name) => `${name}:navigator.${name}`)}})`;
  const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  let worker;
  try {
    worker = new Worker(url);
    return await new Promise((resolve, reject) => {
      worker.onmessage = ({ data }) => resolve(data);
      worker.onerror = (event) => reject(event.preventDefault());
    });
  } finally {
    worker?.terminate();
    URL.revokeObjectURL(url);
  }
}

function areOtherFamilies(...names) {
  const [one, other] = names.map((name) => FAMILIES.findIndex((family) => family.test(name)));
  return one >= 0 && other >= 0 && one !== other;
}

export const isOtherSystem = ({ userAgent, platform }) =>
  areOtherFamilies(userAgent, navigator.userAgent) ||
  areOtherFamilies(platform, navigator.platform) ||
  /Headless/.test(userAgent) !== /Headless/.test(navigator.userAgent);

// Phones change the platform for desktop sites, so only its family counts.
export const hasOtherDetails = (worker) =>
  DETAILS.some((name) => name !== "platform" && worker[name] !== navigator[name]);
