import { media } from "../media.js";

/** No mouse, pad or touch screen. Televisions and some remote desktops say so too. */
export const readNoPointer = () => media("any-pointer: none");
