export const readPlugins = () => Array.from(navigator.plugins, (plugin) => plugin.name);
