import { attempt } from "../attempt.js";

const NATIVE = "[native code]";

/** The language's check for a cycle of prototypes stops at a Proxy, and calls none of its traps. */
function isProxy(action) {
  if (!Object.isExtensible(action)) return false;
  const prototype = Object.getPrototypeOf(action);
  const link = Object.create(prototype);
  try {
    return !Reflect.setPrototypeOf(action, link) || Reflect.setPrototypeOf(link, action);
  } finally {
    Reflect.setPrototypeOf(link, prototype);
    Reflect.setPrototypeOf(action, prototype);
  }
}

/** Chromium's message holds the function's true source, whatever has become of toString. */
function complaintAbout(action) {
  try {
    Reflect.construct(Object, [], action);
  } catch (error) {
    return error.message;
  }
}

/** Whether a function is the browser's own. A script's stand-in can print as native, but behaves otherwise. */
export function isNative(action, name) {
  const source = Function.prototype.toString.call(action);
  if (!source.includes(NATIVE) || !source.includes(name) || isProxy(action)) return false;
  return !complaintAbout(Math.abs)?.includes(NATIVE) || !!complaintAbout(action)?.includes(NATIVE);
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
