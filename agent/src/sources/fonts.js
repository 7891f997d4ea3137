import { inBlankFrame } from "../built-ins.js";
import { context2d, textWidth } from "../drawing.js";
import { every, map, some } from "../lists.js";

// Fonts that come with some systems, language packs or applications, and not with others.
const FONTS = `Agency FB,Aptos,Arial Narrow,Arial Unicode MS,Avenir Next,Bahnschrift,Batang,Bookman Old Style,
  Calibri,Cantarell,Cascadia Code,Century Gothic,DejaVu Sans,DengXian,Droid Sans Mono,Fira Code,Franklin Gothic,
  Gill Sans,Haettenschweiler,Helvetica Neue,HoloLens MDL2 Assets,Inter,ISOCPEUR,JetBrains Mono,Lato,Leelawadee,
  Liberation Sans,Lucida Bright,Meiryo,Menlo,Minion Pro,Montserrat,MS Mincho,Myriad Pro,Noto Sans,Open Sans,
  OpenSymbol,PMingLiU,Roboto,Segoe UI Variable Text,SF Pro Text,SimHei,Source Code Pro,Ubuntu`.split(/,\s*/);

function installedFonts(view) {
  const context = context2d(1, 1, view);
  // Two fallbacks, because a font that is itself the fallback changes no width.
  const fallbacks = map(["monospace", "sans-serif"], (generic) => [generic, textWidth(context, generic)]);
  // Most are absent, and one measurement rules out a whole group.
  const search = (fonts) => {
    const families = map(fonts, (font) => `"${font}"`);
    if (every(fallbacks, ([generic, width]) => textWidth(context, [...families, generic]) === width)) return [];
    const half = fonts.length >> 1;
    return half ? [...search(fonts.slice(0, half)), ...search(fonts.slice(half))] : fonts;
  };
  return search(FONTS);
}

export function readFonts() {
  const webFonts = {};
  document.fonts.forEach((face) => (webFonts[face.family.replace(/["']/g, "").toLowerCase()] = true));
  // A web font hides the installed one of its name. A blank frame has none.
  return some(FONTS, (font) => webFonts[font.toLowerCase()]) ? inBlankFrame(installedFonts) : installedFonts(window);
}
