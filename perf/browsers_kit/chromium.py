"""The system's Chromium, set up as one person's browser before and after everyday changes."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from playwright.sync_api import Browser, Page

# The server gives identical first contacts one ID for five seconds, whatever their score.
CLAIM_WINDOW_S = 5.5


def launch_options() -> dict[str, Any]:
    """Options for Playwright's launch. No name resolves but `localhost` and `*.test`, both to loopback."""
    executable = shutil.which("chromium")
    if executable is None:
        raise FileNotFoundError("chromium is not on PATH; on Debian: apt-get install chromium")
    rules = "MAP *.test 127.0.0.1, MAP localhost 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    arguments = ["--disable-background-networking", "--no-proxy-server", f"--host-resolver-rules={rules}"]
    return {"executable_path": executable, "args": arguments}


@dataclass(frozen=True)
class Setup:
    updates: int = 0
    timezone: str = "Europe/Berlin"
    language: str = "de-DE"
    screen: tuple[int, int] = (1920, 1080)
    window: tuple[int, int] = (1280, 800)
    pixel_ratio: float = 1
    color_scheme: Literal["light", "dark"] = "light"
    reduced_motion: Literal["no-preference", "reduce"] = "no-preference"
    forced_colors: Literal["none", "active"] = "none"


USUAL = Setup()
CHANGES = {
    "nothing else changed": USUAL,
    "browser update": Setup(updates=1),
    "another timezone": Setup(timezone="Asia/Tokyo"),
    "another language": Setup(language="ja-JP"),
    "another monitor": Setup(screen=(2560, 1440)),
    "zoom": Setup(window=(1024, 640), pixel_ratio=1.25),
    "resized window": Setup(window=(900, 700)),
    "dark mode": Setup(color_scheme="dark"),
    "reduced motion": Setup(reduced_motion="reduce"),
    "forced colours": Setup(forced_colors="active"),
}


@contextmanager
def visit(browser: Browser, url: str, setup: Setup = USUAL) -> Iterator[Page]:
    """Open `url` with empty storage."""
    major = int(browser.version.partition(".")[0]) + setup.updates
    with browser.new_context(
        user_agent=f"Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{major}.0.0.0 "
        "Safari/537.36",
        timezone_id=setup.timezone,
        locale=setup.language,
        screen={"width": setup.screen[0], "height": setup.screen[1]},
        viewport={"width": setup.window[0], "height": setup.window[1]},
        device_scale_factor=setup.pixel_ratio,
        color_scheme=setup.color_scheme,
        reduced_motion=setup.reduced_motion,
        forced_colors=setup.forced_colors,
    ) as context:
        page = context.new_page()
        page.goto(url)
        yield page
