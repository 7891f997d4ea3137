"""Calls to the agent in a page of any of the three browsers."""

RENDERINGS = ("canvas", "audio", "fonts", "font_metrics")
# A source that takes over a second is null, and on a busy machine any can. Slower timers give it ten.
SLOW_TIMERS = """const setTimer = window.setTimeout;
    window.setTimeout = (action, ms) => setTimer.call(window, action, 10 * ms);"""


def get(page, site, endpoint=None, *, real_time=False, **options):
    """The result of a new agent's get(), or `{"error": ...}` if it failed."""
    start = {"publicKey": site.public_key} | ({} if endpoint is None else {"endpoint": endpoint})
    return page.evaluate(
        """async ([start, options]) => {
            const usualTimers = window.setTimeout;
            """
        + ("" if real_time else SLOW_TIMERS)
        + """
            try {
                return await Tracio.start(start).get(options);
            } catch (error) {
                if (!(error instanceof Tracio.TracioError)) throw error;
                return { error: error.code, status: error.status, message: error.message };
            } finally {
                window.setTimeout = usualTimers;
            }
        }""",
        [start, options],
    )


def signals(page, site, **options):
    return get(page, site, details=True, **options)["signals"]


def renderings(page, site):
    """They are all known, so that two of these cannot be equal by being null."""
    found = signals(page, site)
    assert all(found[name] for name in RENDERINGS), found
    return {name: found[name] for name in RENDERINGS}
