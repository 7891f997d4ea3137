"""python drive.py TOOL headless|window URL CHROMIUM [FLAG]...: opens the URL as the tool's own manual does, and stays.

It runs in the tools' own environment, so it imports nothing of tracio's, and each tool only when that one is asked for.
"""

import asyncio
import shutil
import signal
import sys
import tempfile
from importlib import import_module
from typing import Any

tool, mode, url, chromium, *flags = sys.argv[1:]
headless = mode == "headless"


def stay_in(playwright: Any) -> None:
    with playwright as started:
        page = started.chromium.launch(executable_path=chromium, args=flags, headless=headless).new_page()
        page.goto(url)
        page.wait_for_event("close", timeout=0)


def playwright() -> None:
    stay_in(import_module("playwright.sync_api").sync_playwright())


def playwright_stealth() -> None:
    stealth = import_module("playwright_stealth").Stealth()
    stay_in(stealth.use_sync(import_module("playwright.sync_api").sync_playwright()))


def patchright() -> None:
    stay_in(import_module("patchright.sync_api").sync_playwright())


def chrome_options(module: Any) -> Any:
    options = module.ChromeOptions()
    options.binary_location = chromium
    for flag in flags:
        options.add_argument(flag)
    return options


def selenium() -> None:
    webdriver = import_module("selenium.webdriver")
    options = chrome_options(webdriver)
    if headless:
        options.add_argument("--headless=new")
    driver = webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver")))
    driver.get(url)
    signal.pause()


def undetected_chromedriver() -> None:
    undetected = import_module("undetected_chromedriver")
    # It patches the driver in place.
    copy = shutil.copy(str(shutil.which("chromedriver")), tempfile.mkdtemp())
    driver = undetected.Chrome(chrome_options(undetected), driver_executable_path=copy, headless=headless)
    driver.get(url)
    signal.pause()


def nodriver() -> None:
    async def stay() -> None:
        start = import_module("nodriver").start
        own = [flag for flag in flags if flag != "--no-sandbox"]  # it refuses this one as a flag
        browser = await start(browser_executable_path=chromium, browser_args=own, headless=headless, sandbox=False)
        await browser.get(url)
        await asyncio.Event().wait()

    asyncio.run(stay())


TOOLS = (playwright, playwright_stealth, patchright, selenium, undetected_chromedriver, nodriver)
{drive.__name__.replace("_", "-"): drive for drive in TOOLS}[tool]()
