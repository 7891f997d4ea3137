import { digest, utf8 } from "../bytes.js";
import { context2d, textWidth } from "../drawing.js";
import { map } from "../lists.js";
import { words } from "../words.js";

export function readFontMetrics() {
  const context = context2d(1, 1);
  // Not system-ui, which follows the system's language.
  const widths = map(words("serif sans-serif monospace cursive fantasy"), (family) => textWidth(context, family));
  return digest(utf8(map(widths, Math.round)));
}
