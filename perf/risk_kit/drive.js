// node drive.js TOOL headless|window URL CHROMIUM [FLAG]...: opens the URL as the tool's own manual does, and stays.
import { newInjectedPage } from "fingerprint-injector";
import puppeteer from "puppeteer-core";
import { addExtra } from "puppeteer-extra";
import stealth from "puppeteer-extra-plugin-stealth";

const [tool, mode, url, executablePath, ...args] = process.argv.slice(2);
const launch = (launcher) => launcher.launch({ executablePath, args, headless: mode === "headless" });

const NEW_PAGE = {
  puppeteer: async () => (await launch(puppeteer)).newPage(),
  "puppeteer-extra-stealth": async () => (await launch(addExtra(puppeteer).use(stealth()))).newPage(),
  "fingerprint-injector": async () =>
    newInjectedPage(await launch(puppeteer), { fingerprintOptions: { browsers: ["chrome"], devices: ["desktop"] } }),
};

await (await NEW_PAGE[tool]()).goto(url);
