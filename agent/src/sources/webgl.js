import { newCanvas } from "../drawing.js";
import { words } from "../words.js";

const WEBGL_LIMITS = words(`ALIASED_LINE_WIDTH_RANGE ALIASED_POINT_SIZE_RANGE SUBPIXEL_BITS
  MAX_COMBINED_TEXTURE_IMAGE_UNITS MAX_CUBE_MAP_TEXTURE_SIZE MAX_FRAGMENT_UNIFORM_VECTORS MAX_RENDERBUFFER_SIZE
  MAX_TEXTURE_IMAGE_UNITS MAX_TEXTURE_SIZE MAX_VARYING_VECTORS MAX_VERTEX_ATTRIBS MAX_VERTEX_TEXTURE_IMAGE_UNITS
  MAX_VERTEX_UNIFORM_VECTORS MAX_VIEWPORT_DIMS MAX_3D_TEXTURE_SIZE MAX_ARRAY_TEXTURE_LAYERS MAX_COLOR_ATTACHMENTS
  MAX_COMBINED_FRAGMENT_UNIFORM_COMPONENTS MAX_COMBINED_UNIFORM_BLOCKS MAX_COMBINED_VERTEX_UNIFORM_COMPONENTS
  MAX_DRAW_BUFFERS MAX_ELEMENT_INDEX MAX_FRAGMENT_INPUT_COMPONENTS MAX_FRAGMENT_UNIFORM_BLOCKS MAX_SAMPLES
  MAX_TEXTURE_LOD_BIAS MAX_TRANSFORM_FEEDBACK_INTERLEAVED_COMPONENTS MAX_UNIFORM_BLOCK_SIZE
  MAX_UNIFORM_BUFFER_BINDINGS MAX_VERTEX_OUTPUT_COMPONENTS MAX_VERTEX_UNIFORM_BLOCKS`);

export function readWebgl() {
  const open = (version) => newCanvas(1, 1).getContext(version, { antialias: false, depth: false });
  const gl = open("webgl2") ?? open("webgl");
  const parameters = WEBGL_LIMITS.filter((name) => name in gl).map((name) => `${name}=${gl.getParameter(gl[name])}`);
  for (const shader of words("VERTEX_SHADER FRAGMENT_SHADER")) {
    for (const type of words("LOW_FLOAT MEDIUM_FLOAT HIGH_FLOAT LOW_INT MEDIUM_INT HIGH_INT")) {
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
}
