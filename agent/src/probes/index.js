import { NativePromise } from "../built-ins.js";
import { isEngine } from "../engine.js";
import { map, namesOf } from "../lists.js";
import { boolean, readTable } from "../types.js";
import { within } from "../within.js";
import { readBlankHints } from "./blank-hints.js";
import { readConsoleWatched } from "./console.js";
import { readDriverGlobals } from "./driver-globals.js";
import { readPatchedFrames } from "./frames.js";
import { readAudioNoise, readCanvasNoise } from "./noise.js";
import { readPatchedDetails } from "./patched-details.js";
import { readNoPointer } from "./pointer.js";
import { readPrivateWindow } from "./private-window.js";
import { readNoScrollbars } from "./scrollbars.js";
import { readPatchedWebdriver, readWebdriver } from "./webdriver.js";
import { readExceedsScreen, readFillsScreen } from "./window.js";
import { askWorker, hasOtherDetails, isOtherSystem } from "./worker.js";

// A private window is refused its file system at once, but an ordinary one may take long to open it.
const DEFAULT_WAIT_MS = 50;

const slow = {}; // what each slow probe has answered so far
const pending = {}; // they run once per page

/** Every probe's type and reader. A probe is evidence about risk: it is never hashed, and has no signal's name. */
const PROBES = {
  webdriver: [boolean, readWebdriver],
  blink: [boolean, () => isEngine("blink")],
  gecko: [boolean, () => isEngine("gecko")],
  webkit: [boolean, () => isEngine("webkit")],
  patched_webdriver: [boolean, readPatchedWebdriver],
  patched_details: [boolean, readPatchedDetails],
  driver_globals: [boolean, readDriverGlobals],
  no_pointer: [boolean, readNoPointer],
  fills_screen: [boolean, readFillsScreen],
  exceeds_screen: [boolean, readExceedsScreen],
  blank_hints: [boolean, readBlankHints],
  canvas_noise: [boolean, readCanvasNoise],
  audio_noise: [boolean, readAudioNoise],
  private_window: [boolean, () => slow.privateWindow],
};

/** These may write to the console, break a Content-Security-Policy or lay out the page. */
const DEEP_PROBES = {
  deep_probes: [boolean, () => true],
  console_watched: [boolean, readConsoleWatched],
  patched_frames: [boolean, readPatchedFrames],
  no_scrollbars: [boolean, readNoScrollbars],
  worker_system: [boolean, () => isOtherSystem(slow.worker)],
  worker_details: [boolean, () => hasOtherDetails(slow.worker)],
};

/** Starts the slow probes, so that they run beside the sources. */
export function startProbes(isDeep) {
  const readers = { privateWindow: readPrivateWindow, ...(isDeep && { worker: askWorker }) };
  for (const name of namesOf(readers)) {
    pending[name] ??= readers[name]().then(
      (answer) => (slow[name] = answer),
      () => {},
    );
  }
  return NativePromise.all(map(namesOf(pending), (name) => pending[name]));
}

/** After the signals, of which some probes make use. A probe that throws or misses the deadline is null. */
export async function collectProbes(isDeep, deadlineMs) {
  await within(isDeep ? deadlineMs : Math.min(deadlineMs, DEFAULT_WAIT_MS), startProbes(isDeep));
  return readTable(isDeep ? { ...PROBES, ...DEEP_PROBES } : PROBES);
}
