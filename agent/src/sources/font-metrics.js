import { digest, utf8 } from "../bytes.js";
import { context2d, textWidth } from "../drawing.js";
import { words } from "../words.js";

export function readFontMetrics() {
  const context = context2d(1, 1);
  // Not system-ui, which follows the system's language.
  const widths = words("serif sans-serif monospace cursive fantasy").map((family) => textWidth(context, family));
  return digest(utf8(widths.map(Math.round)));
}
