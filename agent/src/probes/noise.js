import { slow } from "../sources/index.js";

/** The sources draw and play a known pattern, which protection against fingerprinting spoils. */
export const readCanvasNoise = () => ("canvas" in slow ? slow.canvas === null : null);
export const readAudioNoise = () => slow.audio.noised;
