import { attempt } from "../attempt.js";
import { filter } from "../lists.js";
import { words } from "../words.js";

export const readStorageKinds = () => [
  ...(navigator.cookieEnabled ? ["cookies"] : []),
  ...filter(words("localStorage sessionStorage indexedDB"), (name) => attempt(() => window[name])),
];
