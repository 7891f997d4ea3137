import { namesOf } from "../lists.js";
import { isRealPage } from "../page.js";
import { watchKeys } from "./keys.js";
import { watchPointer } from "./pointer.js";
import { watchSteps } from "./steps.js";

let readers; // one watch serves all of a page's agents

/** Each handler gets the events of its name that the browser made. `scripted` ones get those that a script made. */
function listen(handlers, { scripted = false } = {}) {
  for (const type of namesOf(handlers)) {
    const handle = (event) => void (event.isTrusted !== scripted && handlers[type](event));
    addEventListener(type, handle, { capture: true, passive: true });
  }
}

/** Counts from now on. Besides counts, only the latest key and the pointer's latest places are kept. */
export function watchInput() {
  if (isRealPage()) readers ??= [watchPointer(listen), watchSteps(listen), watchKeys(listen)];
}

/** Each sign of a program's input, as a probe. It is null until there is enough input of its kind. */
export function readInput() {
  const [pointer, steps, keys] = readers;
  return { ...pointer(), ...steps(), ...keys() };
}
