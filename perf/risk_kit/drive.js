// node drive.js TOOL headless|window URL CHROMIUM [FLAG]...: sends the page's form as the tool's manual does, and stays.
import { newInjectedPage } from "fingerprint-injector";
import { GhostCursor } from "ghost-cursor";
import puppeteer from "puppeteer-core";
import { addExtra } from "puppeteer-extra";
import stealth from "puppeteer-extra-plugin-stealth";

const FIELDS = { "#name": "Ann Smith", "#email": "ann@example.com" };

const [tool, mode, url, executablePath, ...args] = process.argv.slice(2);
const launch = (launcher, more) => launcher.launch({ executablePath, args, headless: mode === "headless", ...more });

const NEW_PAGE = {
  puppeteer: async () => (await launch(puppeteer)).newPage(),
  "puppeteer-extra-stealth": async () => (await launch(addExtra(puppeteer).use(stealth()))).newPage(),
  "fingerprint-injector": async () =>
    newInjectedPage(await launch(puppeteer), { fingerprintOptions: { browsers: ["chrome"], devices: ["desktop"] } }),
  // Set up so that only its input can give it away.
  "ghost-cursor": async () => {
    args.push("--disable-blink-features=AutomationControlled");
    return (await launch(puppeteer, { defaultViewport: null })).newPage();
  },
};

const page = await NEW_PAGE[tool]();
await page.goto(url);
const cursor = tool === "ghost-cursor" && new GhostCursor(page);
for (const [selector, text] of Object.entries(FIELDS)) {
  if (cursor) await cursor.click(selector, { waitForClick: 80 });
  await page.type(selector, text, { delay: cursor ? 90 : 0 });
}
await (cursor || page).click("#send");
