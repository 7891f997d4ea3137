"""Calls to the agent in a page of any of the three browsers."""

RENDERINGS = ("canvas", "audio", "fonts", "font_metrics")


def get(page, site, endpoint=None, **options):
    """The result of a new agent's get(), or `{"error": ...}` if it failed."""
    start = {"publicKey": site.public_key} | ({} if endpoint is None else {"endpoint": endpoint})
    return page.evaluate(
        """async ([start, options]) => {
            try {
                return await Tracio.start(start).get(options);
            } catch (error) {
                if (!(error instanceof Tracio.TracioError)) throw error;
                return { error: error.code, status: error.status, message: error.message };
            }
        }""",
        [start, options],
    )


def signals(page, site, **options):
    return get(page, site, details=True, **options)["signals"]


def renderings(page, site):
    found = signals(page, site)
    return {name: found[name] for name in RENDERINGS}
