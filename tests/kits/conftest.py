from contextlib import ExitStack
from functools import cache

import pytest

from tests.kits.apps import Allauth, BetterAuth, Django


@pytest.fixture(scope="package")
def apps(server, tmp_path_factory):
    """Starts each when it is first asked for."""
    with ExitStack() as stack:
        yield cache(lambda kind: stack.enter_context(kind(tmp_path_factory.mktemp("kit"), server)))


@pytest.fixture(params=[Django, Allauth, pytest.param(BetterAuth, marks=pytest.mark.extended)])
def app(request, apps):
    return apps(request.param)


@pytest.fixture
def person(app):
    """Makes a person at a browser of their own, or at one that is `like` another's."""
    with ExitStack() as stack:

        def make(like=None, **settings):
            made = app.person(app, like, **settings)
            stack.callback(made.http.close)
            return made

        yield make
