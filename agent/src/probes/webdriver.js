import { isPatched } from "./native.js";

/** True in a browser that is under automation and does not hide it. */
export const readWebdriver = () => navigator.webdriver;

/** Hiding it protects nobody's privacy. The server knows which old browsers lack it. */
export const readPatchedWebdriver = () => !("webdriver" in navigator) || isPatched(navigator, "webdriver");
