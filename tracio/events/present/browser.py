"""A user agent as a browser, a system and a device."""

import re
from functools import lru_cache

import ua_parser

from tracio.events.shapes import BrowserDetails

MAX_PARSED_CHARACTERS = 512  # the parser's regular expressions are slow on long text
FIRST_WINDOWS_11_HINT = 13
FIRST_FROZEN_IOS = 26  # from this version on, Safari and web views say 18.6 or 18.7
FROZEN_MODEL = "K"  # Android's

_SYSTEM = re.compile(r"\([^)]*\)")
_SAFARI = re.compile(r"Gecko\) Version/([\d.]+) ")  # other browsers put their name before it, and any number in it
_HARMONY = re.compile(r"OpenHarmony ?([\d.]*)")
_IOS_FROM_APP = re.compile(r"(?:[;(] ?i(?:Pad)?OS |FBSV/)(\d+(?:[._]\d+)*)")


@lru_cache(maxsize=4096)
def browser_details(user_agent: str, hinted_version: str, model: str) -> BrowserDetails:
    """Chromium freezes the system's version and the model in its user agent, so client hints come first.

    `model` is the hinted one. Without that, a phone or tablet that claims to be a computer has "iPhone", "iPad" or "K".
    """
    claimed = user_agent[:MAX_PARSED_CHARACTERS]
    honest = _undisguised(claimed, model)
    parsed = _parse(honest)
    browser, system, family = parsed.user_agent, parsed.os, parsed.device.family
    name, version = system.family, _dotted(system.major, system.minor, system.patch) if honest == claimed else ""
    if harmony := _HARMONY.search(claimed):  # it names Windows or Android too
        name, version = "HarmonyOS", harmony[1]
    elif system.family == "iOS":
        version = _ios_version(claimed, version)
    elif system.family in ("Android", "Mac OS X", "Chrome OS"):
        version = hinted_version or version
    elif system.family == "Windows" and (major := hinted_version.partition(".")[0]).isdecimal():
        version = "11" if int(major) >= FIRST_WINDOWS_11_HINT else version
    return BrowserDetails(
        browser_name=browser.family,
        browser_major_version=browser.major or "",
        browser_full_version=_dotted(browser.major, browser.minor, browser.patch),
        os=name,
        os_version=version,
        device="Other" if (model or family) == FROZEN_MODEL else model or family,
    )


def _undisguised(user_agent: str, model: str) -> str:
    """As the device would write it if it did not ask for desktop sites. The system's version is a placeholder."""
    if model in ("iPhone", "iPad") and "Macintosh" in user_agent:
        honest = _SYSTEM.sub(f"({model}; CPU OS 18_7 like Mac OS X)", user_agent, count=1)
        return honest if "Mobile/" in honest else re.sub(r"(?= Safari/)|$", " Mobile/15E148", honest, count=1)
    if "Android" not in user_agent and (model == FROZEN_MODEL or (model and "X11; Linux" in user_agent)):
        return _SYSTEM.sub(f"(Linux; Android 10; {FROZEN_MODEL})", user_agent, count=1)
    return user_agent


def _ios_version(user_agent: str, claimed: str) -> str:
    """Some apps append the true version. Safari's own is the system's, to the second number."""
    if found := _IOS_FROM_APP.search(user_agent):
        return found[1].replace("_", ".")
    safari = _SAFARI.search(user_agent)
    major = safari[1].partition(".")[0] if safari else ""
    is_frozen = major.isdecimal() and int(major) >= FIRST_FROZEN_IOS and claimed.startswith("18.")
    return safari[1] if safari and (is_frozen or not claimed) else claimed


@lru_cache(maxsize=4096)
def _parse(user_agent: str) -> ua_parser.DefaultedResult:
    return ua_parser.parse(user_agent).with_defaults()


def _dotted(*parts: str | None) -> str:
    return ".".join(filter(None, parts))
