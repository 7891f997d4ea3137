import { NativePromise } from "./built-ins.js";
import { within } from "./within.js";

/** Runs the action while no other tab of the origin does. It goes ahead anyway after `ms`, or without Web Locks. */
export async function withLock(name, ms, action) {
  let release;
  const released = new NativePromise((resolve) => (release = resolve));
  const granted = new NativePromise((resolve, reject) =>
    navigator.locks.request(name, () => (resolve(), released)).catch(reject),
  );
  await within(
    ms,
    granted.catch(() => {}),
  );
  return action().finally(release);
}
