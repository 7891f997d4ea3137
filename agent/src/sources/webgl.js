import { attempt } from "../attempt.js";
import { inBlankFrame } from "../built-ins.js";
import { newCanvas } from "../drawing.js";
import { isEngine } from "../engine.js";
import { toJson } from "../json.js";
import { words } from "../words.js";
import { inWorker } from "../worker.js";

const WEBGL_LIMITS = words(`ALIASED_LINE_WIDTH_RANGE ALIASED_POINT_SIZE_RANGE SUBPIXEL_BITS
  MAX_COMBINED_TEXTURE_IMAGE_UNITS MAX_CUBE_MAP_TEXTURE_SIZE MAX_FRAGMENT_UNIFORM_VECTORS MAX_RENDERBUFFER_SIZE
  MAX_TEXTURE_IMAGE_UNITS MAX_TEXTURE_SIZE MAX_VARYING_VECTORS MAX_VERTEX_ATTRIBS MAX_VERTEX_TEXTURE_IMAGE_UNITS
  MAX_VERTEX_UNIFORM_VECTORS MAX_VIEWPORT_DIMS MAX_3D_TEXTURE_SIZE MAX_ARRAY_TEXTURE_LAYERS MAX_COLOR_ATTACHMENTS
  MAX_COMBINED_FRAGMENT_UNIFORM_COMPONENTS MAX_COMBINED_UNIFORM_BLOCKS MAX_COMBINED_VERTEX_UNIFORM_COMPONENTS
  MAX_DRAW_BUFFERS MAX_ELEMENT_INDEX MAX_FRAGMENT_INPUT_COMPONENTS MAX_FRAGMENT_UNIFORM_BLOCKS MAX_SAMPLES
  MAX_TEXTURE_LOD_BIAS MAX_TRANSFORM_FEEDBACK_INTERLEAVED_COMPONENTS MAX_UNIFORM_BLOCK_SIZE
  MAX_UNIFORM_BUFFER_BINDINGS MAX_VERTEX_OUTPUT_COMPONENTS MAX_VERTEX_UNIFORM_BLOCKS`);

// With one more, Chromium and Safari take the page's oldest away.
const MAX_CONTEXTS = 16;

/** A worker runs its text, so it uses nothing from outside. */
function describe(makeCanvas, limits, releases) {
  const open = (version) => makeCanvas().getContext(version, { antialias: false, depth: false });
  const gl = open("webgl2") ?? open("webgl");
  try {
    const parameters = [];
    for (const name of limits) if (name in gl) parameters.push(`${name}=${gl.getParameter(gl[name])}`);
    for (const shader of ["VERTEX_SHADER", "FRAGMENT_SHADER"]) {
      for (const type of ["LOW_FLOAT", "MEDIUM_FLOAT", "HIGH_FLOAT", "LOW_INT", "MEDIUM_INT", "HIGH_INT"]) {
        const format = gl.getShaderPrecisionFormat(gl[shader], gl[type]);
        parameters.push(`${shader}.${type}=${[format.rangeMin, format.rangeMax, format.precision]}`);
      }
    }
    // Firefox names the GPU in RENDERER, and warns when asked for this extension.
    const names = /^WebKit/.test(gl.getParameter(gl.RENDERER)) && gl.getExtension("WEBGL_debug_renderer_info");
    return {
      vendor: gl.getParameter(names ? names.UNMASKED_VENDOR_WEBGL : gl.VENDOR),
      renderer: gl.getParameter(names ? names.UNMASKED_RENDERER_WEBGL : gl.RENDERER),
      extensions: gl.getSupportedExtensions(),
      parameters,
    };
  } finally {
    if (releases) gl?.getExtension("WEBGL_lose_context")?.loseContext();
  }
}

const describeIn = (view, releases) => describe(() => newCanvas(1, 1, view), WEBGL_LIMITS, releases);

export function readWebgl() {
  // Firefox allows hundreds of contexts, and warns of each that is released.
  if (isEngine("gecko")) return describeIn(window, false);
  // WebKit counts a released context for as long as its frame lasts.
  const inFrame = () => isEngine("webkit") && attempt(() => inBlankFrame((view) => describeIn(view, false)));
  const inPage = () => inFrame() || describeIn(window, true);
  if (document.getElementsByTagName("canvas").length < MAX_CONTEXTS) return inPage();
  // The page may be using them all, and cannot be asked. A worker has contexts of its own.
  return inWorker(`(${describe})(() => new OffscreenCanvas(1, 1), ${toJson(WEBGL_LIMITS)})`).catch(inPage);
}
