import { attempt } from "../attempt.js";

/** Whether a function is the browser's own. A script's stand-in can print as native, but behaves otherwise. */
export function isNative(action, name) {
  const source = Function.prototype.toString.call(action);
  if (!source.includes("[native code]") || !source.includes(name)) return false;
  // A function accepts its own prototype again, and refuses a cycle. A Proxy gets one or the other wrong.
  const prototype = Object.getPrototypeOf(action);
  const acceptsCycle = attempt(() => Reflect.setPrototypeOf(action, Object.create(action)));
  return attempt(() => Reflect.setPrototypeOf(action, prototype)) === true && acceptsCycle === false;
}

/** Whether a script has replaced a getter or method of a browser's object. One that it lacks is not replaced. */
export function isPatched(object, name, prototype = Object.getPrototypeOf(object)) {
  if (object !== prototype && Object.getOwnPropertyDescriptor(object, name)) return true;
  const descriptor = Object.getOwnPropertyDescriptor(prototype, name);
  if (!descriptor) return name in object;
  const action = descriptor.get ?? descriptor.value;
  if (typeof action !== "function" || !isNative(action, name)) return true;
  // The browser's own throw when they are called on anything else.
  return attempt(() => (action.call({}), true)) ?? false;
}
