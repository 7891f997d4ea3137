import { isWebKit } from "../browser.js";
import { NativePromise } from "../built-ins.js";
import { map, namesOf } from "../lists.js";
import { mediaFlag, mediaValue } from "../media.js";
import { boolean, list, number, readTable, string } from "../types.js";
import { within } from "../within.js";
import { readAccessibility } from "./accessibility.js";
import { readApplePay } from "./apple-pay.js";
import { readAudio } from "./audio.js";
import { readAudioLatency } from "./audio-latency.js";
import { readBlockers } from "./blockers.js";
import { readCanvas } from "./canvas.js";
import { readFontMetrics } from "./font-metrics.js";
import { readFonts } from "./fonts.js";
import { readHints } from "./hints.js";
import { readLocale } from "./locale.js";
import { readMath } from "./math.js";
import { readPlugins } from "./plugins.js";
import { readScreenFrame } from "./screen-frame.js";
import { readStorageKinds } from "./storage-kinds.js";
import { readTimezone } from "./timezone.js";
import { readVendorFlavors } from "./vendor-flavors.js";
import { readWebgl } from "./webgl.js";

// The slow sources. Those that run on other threads start first.
const SLOW_SOURCES = {
  audio: readAudio,
  hints: readHints,
  fonts: readFonts,
  fontMetrics: readFontMetrics,
  canvas: readCanvas,
  webgl: readWebgl,
  math: readMath,
};
export const slow = {}; // what each has answered so far
let slowReading; // once per page: the answers do not change while it is open

// Safari's private windows hide canvas noise from the known pattern and report the window as the screen.
// The same protection noises audio, where it shows.
const unlessMasked = (value) => (isWebKit() && slow.audio?.noised ? null : value);

/** Every signal's type and source, in the hardware, software and environment tiers. */
const TIERS = [
  {
    user_agent: [string, () => navigator.userAgent],
    brave: [boolean, () => "brave" in navigator],
    platform: [string, () => navigator.platform],
    architecture: [string, () => slow.hints.architecture],
    model: [string, () => slow.hints.model],
    gpu_vendor: [string, () => slow.webgl.vendor],
    gpu_renderer: [string, () => slow.webgl.renderer],
    cores: [number, () => navigator.hardwareConcurrency],
    memory_gb: [number, () => navigator.deviceMemory],
    touch_points: [number, () => navigator.maxTouchPoints],
  },
  {
    os_version: [string, () => slow.hints.platformVersion],
    canvas: [string, () => unlessMasked(slow.canvas)],
    audio: [string, () => slow.audio.digest],
    fonts: [list, () => slow.fonts],
    plugins: [list, readPlugins],
    font_metrics: [string, () => slow.fontMetrics],
    webgl_extensions: [list, () => slow.webgl.extensions],
    webgl_parameters: [list, () => slow.webgl.parameters],
    math: [string, () => slow.math],
    vendor_flavors: [list, readVendorFlavors],
    pdf_viewer: [boolean, () => navigator.pdfViewerEnabled],
    apple_pay: [string, readApplePay],
    blockers: [list, readBlockers],
  },
  {
    timezone: [string, readTimezone],
    languages: [list, () => navigator.languages],
    locale: [string, readLocale],
    screen_width: [number, () => unlessMasked(screen.width)],
    screen_height: [number, () => unlessMasked(screen.height)],
    screen_frame: [string, () => unlessMasked(readScreenFrame())],
    pixel_ratio: [number, () => devicePixelRatio],
    color_depth: [number, () => screen.colorDepth],
    color_gamut: [string, () => mediaValue("color-gamut", "rec2020 p3 srgb")],
    hdr: [boolean, () => mediaFlag("dynamic-range", "high", "standard")],
    audio_latency: [number, readAudioLatency],
    dark_mode: [boolean, () => mediaFlag("prefers-color-scheme", "dark", "light")],
    reduced_motion: [boolean, () => mediaFlag("prefers-reduced-motion", "reduce", "no-preference")],
    accessibility: [list, readAccessibility],
    storage: [list, readStorageKinds],
  },
];

/** Resolves to one object of signals per tier. A source that throws or misses the deadline is null. */
export async function collectSignals(deadlineMs) {
  slowReading ??= NativePromise.allSettled(
    map(namesOf(SLOW_SOURCES), async (name) => (slow[name] = await SLOW_SOURCES[name]())),
  );
  await within(deadlineMs, slowReading);
  return map(TIERS, readTable);
}
