import { digest } from "../bytes.js";
import { context2d } from "../drawing.js";

export function readCanvas() {
  const [width, height] = [160, 24];
  const context = context2d(width, 2 * height);
  // The lower half is a known pattern. Brave, Firefox and extensions that add noise spoil it.
  const known = context.createImageData(width, height);
  const pixels = new Uint32Array(known.data.buffer);
  for (let i = 0; i < pixels.length; i++) pixels[i] = 0xff000000 | (i * 2729);

  const gradient = context.createLinearGradient(0, 0, width, height);
  gradient.addColorStop(0, "#e4572e");
  gradient.addColorStop(1, "#17bebb80");
  context.fillStyle = gradient;
  context.ellipse(80, 12, 75.3, 8.7, 0.1, 0, 7);
  context.fill();
  context.globalCompositeOperation = "difference";
  context.font = "17.5px sans-serif";
  context.fillText("Quartz jig \u00df\u00bd \u{1f98a}", 2.4, 17.6);
  context.putImageData(known, 0, height);

  const { data } = context.getImageData(0, 0, width, 2 * height);
  const readBack = new Uint32Array(data.buffer, pixels.byteLength);
  return pixels.every((pixel, i) => pixel === readBack[i]) ? digest(data) : null;
}
