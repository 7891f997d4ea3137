import { original } from "../built-ins.js";
import { digest, utf8 } from "../bytes.js";
import { map } from "../lists.js";
import { words } from "../words.js";

// Not sin, cos or tan: Firefox computes them with another library in private windows.
const FUNCTIONS = words("acos acosh asinh atanh cbrt cosh exp expm1 log1p sinh tanh");

export function readMath() {
  const math = original("Math", FUNCTIONS); // a polyfill rounds otherwise
  const results = map(FUNCTIONS, (name) => map([0.37, 0.91, 1.7, 23.3, 1e300], (x) => math[name](x)));
  // A NaN made at run time has its sign bit set on x86 and clear on ARM.
  const float = Float32Array.of(Infinity);
  float[0] -= float[0];
  return digest(utf8([results, Math.PI ** -97, new Uint8Array(float.buffer)[3]]));
}
