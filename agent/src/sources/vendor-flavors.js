import { words } from "../words.js";

const VENDOR_GLOBALS = words(`chrome safari opr opera yandex __yb __ybro __gCrWeb __crWeb __firefox__ webkit
  samsungAr ucweb UCShellJava oprt __edgeTrackingPreventionStatistics`);

export const readVendorFlavors = () =>
  // An element with such an ID shows on window too, but not as its own property.
  [...VENDOR_GLOBALS.filter((name) => Object.getOwnPropertyDescriptor(window, name)), navigator.vendor];
