import { map } from "../lists.js";

export const readPlugins = () => map(navigator.plugins, (plugin) => plugin.name);
