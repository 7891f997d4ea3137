import { attempt } from "../attempt.js";
import { words } from "../words.js";

export const readStorageKinds = () => [
  ...(navigator.cookieEnabled ? ["cookies"] : []),
  ...words("localStorage sessionStorage indexedDB").filter((name) => attempt(() => window[name])),
];
