import { assign } from "../lists.js";

/** A frame outside the document has no window, unless a disguise makes one up. Trusted Types forbid the attempt. */
export const readPatchedFrames = () => !!assign(document.createElement("iframe"), { srcdoc: "." }).contentWindow;
