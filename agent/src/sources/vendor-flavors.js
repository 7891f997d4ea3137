import { isEngine } from "../engine.js";
import { filter } from "../lists.js";
import { words } from "../words.js";

const VENDOR_GLOBALS = words(`chrome safari opr opera yandex __yb __ybro __gCrWeb __crWeb __firefox__ webkit
  samsungAr ucweb UCShellJava oprt __edgeTrackingPreventionStatistics`);

function isVendors(name) {
  // An element with such an ID shows on window too, but not as its own property.
  const property = Object.getOwnPropertyDescriptor(window, name);
  if (!property) return false;
  // Old libraries note the browser in flags of these names, and may so overwrite Chromium's own object.
  return !!property.get || Object(property.value) === property.value || (name === "chrome" && isEngine("blink"));
}

export const readVendorFlavors = () => [...filter(VENDOR_GLOBALS, isVendors), navigator.vendor];
