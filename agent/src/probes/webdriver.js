import { isPatched } from "./native.js";

/** True in a browser that is under automation and does not hide it. */
export const readWebdriver = () => navigator.webdriver;

/** Every browser that can run the agent has the property, and hiding it protects nobody's privacy. */
export const readPatchedWebdriver = () => !("webdriver" in navigator) || isPatched(navigator, "webdriver");
