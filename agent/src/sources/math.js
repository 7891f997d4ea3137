import { digest, utf8 } from "../bytes.js";
import { words } from "../words.js";

export function readMath() {
  // Not sin, cos or tan: Firefox computes them with another library in private windows.
  const results = words("acos acosh asinh atanh cbrt cosh exp expm1 log1p sinh tanh").flatMap((name) =>
    [0.37, 0.91, 1.7, 23.3, 1e300].map((x) => Math[name](x)),
  );
  // A NaN made at run time has its sign bit set on x86 and clear on ARM.
  const float = Float32Array.of(Infinity);
  float[0] -= float[0];
  return digest(utf8([results, Math.PI ** -97, new Uint8Array(float.buffer)[3]]));
}
