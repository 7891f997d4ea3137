"""A user agent as a browser, a system and a device."""

from functools import lru_cache

import ua_parser

from tracio.events.shapes import BrowserDetails

MAX_PARSED_CHARACTERS = 512  # the parser's regular expressions are slow on long text
FIRST_WINDOWS_11_HINT = 13


@lru_cache(maxsize=4096)
def browser_details(user_agent: str, hinted_version: str, hinted_model: str) -> BrowserDetails:
    """Chromium freezes the system's version and the model in its user agent, so client hints come first."""
    parsed = _parse(user_agent[:MAX_PARSED_CHARACTERS])
    browser, system, family = parsed.user_agent, parsed.os, parsed.device.family
    version = _dotted(system.major, system.minor, system.patch)
    if system.family in ("Android", "Mac OS X", "Chrome OS"):
        version = hinted_version or version
    elif system.family == "Windows" and (major := hinted_version.partition(".")[0]).isdecimal():
        version = "11" if int(major) >= FIRST_WINDOWS_11_HINT else version
    return BrowserDetails(
        browser_name=browser.family,
        browser_major_version=browser.major or "",
        browser_full_version=_dotted(browser.major, browser.minor, browser.patch),
        os=system.family,
        os_version=version,
        device=hinted_model or ("Other" if family == "K" else family),  # "K" is Android's frozen model
    )


@lru_cache(maxsize=4096)
def _parse(user_agent: str) -> ua_parser.DefaultedResult:
    return ua_parser.parse(user_agent).with_defaults()


def _dotted(*parts: str | None) -> str:
    return ".".join(filter(None, parts))
