"""python drive.py TOOL headless|window URL CHROMIUM [FLAG]...: sends the page's form as the tool's manual does.

It runs in the tools' own environment, so it imports nothing of tracio's, and each tool only when that one is asked for.
"""

import asyncio
import shutil
import signal
import sys
import tempfile
from functools import partial
from importlib import import_module
from typing import Any

tool, mode, url, chromium, *flags = sys.argv[1:]
headless = mode == "headless"
FIELDS = {"#name": "Ann Smith", "#email": "ann@example.com"}
# Chromium drops the keys that come before a page's first paint, and some tools type sooner than that.
IS_READY = "document.readyState + location.protocol == 'completehttp:' && !!performance.getEntriesByType('paint')[0]"


def stay_in(playwright: Any) -> None:
    with playwright as started:
        page = started.chromium.launch(executable_path=chromium, args=flags, headless=headless).new_page()
        page.goto(url)
        for selector, text in FIELDS.items():
            page.fill(selector, text)
        page.click("#send")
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


def stay_with(driver: Any) -> None:
    driver.get(url)
    for selector, text in FIELDS.items():
        driver.find_element("css selector", selector).send_keys(text)
    driver.find_element("css selector", "#send").click()
    signal.pause()


def selenium() -> None:
    webdriver = import_module("selenium.webdriver")
    options = chrome_options(webdriver)
    if headless:
        options.add_argument("--headless=new")
    stay_with(webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))))


def undetected_chromedriver() -> None:
    undetected = import_module("undetected_chromedriver")
    # It patches the driver in place.
    copy = shutil.copy(str(shutil.which("chromedriver")), tempfile.mkdtemp())
    stay_with(undetected.Chrome(chrome_options(undetected), driver_executable_path=copy, headless=headless))


async def stay_in_nodriver(start: Any) -> None:
    own = [flag for flag in flags if flag != "--no-sandbox"]  # it refuses this one as a flag
    browser = await start(browser_executable_path=chromium, browser_args=own, headless=headless, sandbox=False)
    tab = await browser.get(url)
    while await tab.evaluate(IS_READY) is not True:
        await tab.sleep(0.1)
    for selector, text in FIELDS.items():
        await (await tab.select(selector)).send_keys(text)
    await (await tab.select("#send")).click()
    await asyncio.Event().wait()


def nodriver() -> None:
    asyncio.run(stay_in_nodriver(import_module("nodriver").start))


def zendriver() -> None:
    start = import_module("zendriver").start
    asyncio.run(stay_in_nodriver(partial(start, browser_connection_max_tries=200)))


async def stay_in_pydoll(humanize: bool) -> None:
    options = import_module("pydoll.browser.options").ChromiumOptions()
    options.binary_location, options.headless, options.start_timeout = chromium, headless, 60
    for flag in flags:
        options.add_argument(flag)
    tab = await import_module("pydoll.browser").Chrome(options=options).start()
    await tab.go_to(url)
    while not (await tab.execute_script(IS_READY))["result"]["result"]["value"]:
        await asyncio.sleep(0.1)
    for selector, text in FIELDS.items():
        await (await tab.query(selector)).type_text(text, humanize=humanize)
    await (await tab.query("#send")).click(humanize=humanize)
    await asyncio.Event().wait()


def pydoll() -> None:
    asyncio.run(stay_in_pydoll(humanize=False))


def pydoll_humanized() -> None:
    asyncio.run(stay_in_pydoll(humanize=True))


globals()[tool.replace("-", "_")]()
