"""Sorts the tests into those of `make unit`, `make test` and `make test-all`, and fails one that needs more."""

import re
import sys
from collections import Counter
from pathlib import Path

import pytest
from xdist.scheduler import LoadScopeScheduling

EXTENDED_FIXTURES = {"firefox", "webkit", "nginx"}
EXTENDED_NAME = re.compile("_[io]n_a_cluster|_after_an_upgrade")
EXTENDED_PROGRAMS = {"caddy", "mount", "nginx", "promtool", "systemd-analyze", "unshare", "xvfb-run"}
EXTENDED_FOLDERS = ("/.tools/releases/", "/tests/node/runtimes/")
# Each of these runs in one process, since its files share a browser or a server of their own.
PACKAGES = ("tests/agent/", "tests/kits/", "tests/risk/")
START_COST = 8  # of a test that starts services of its own, in tests that share them

_running = []


def is_unit(item):
    """Fixtures are shared only where they are costly, so a test that uses a shared one is no unit test."""
    if any(map(item.get_closest_marker, ("slow", "extended"))) or "start" in item.fixturenames:
        return False
    fixtures = (definitions[-1] for definitions in item._fixtureinfo.name2fixturedefs.values())
    return all(each.scope == "function" or not each.func.__module__.startswith("tests.") for each in fixtures)


def pytest_itemcollected(item):
    browser = item.callspec.params.get("tab") if hasattr(item, "callspec") else None
    needs_more = item.get_closest_marker("mounts") or EXTENDED_FIXTURES & {browser, *item.fixturenames}
    if needs_more or EXTENDED_NAME.search(item.name):
        item.add_marker("extended")
    if is_unit(item):
        item.add_marker("unit")


def group_of(nodeid):
    return next(filter(nodeid.startswith, PACKAGES), nodeid.partition("::")[0])


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The longest groups come first, so that the processes end together.

    But a process's shared server takes CPU time from its first use to the end, so single files that use it wait.
    """
    costs, sharing = Counter(), set()
    for item in items:
        group = group_of(item.nodeid)
        if not item.get_closest_marker("unit"):
            costs[group] += START_COST if "start" in item.fixturenames else 1
        if {"server", "any_server"} & {*item.fixturenames} and group not in PACKAGES:
            sharing.add(group)
    order = {group: (False, group in sharing, -cost, group) for group, cost in costs.items()}
    items.sort(key=lambda item: order.get(group_of(item.nodeid), (True,)))


class GroupScheduling(LoadScopeScheduling):
    _split_scope = staticmethod(group_of)


def pytest_xdist_make_scheduler(config, log):
    return GroupScheduling(config, log)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item):
    _running.append(item)
    try:
        return (yield)
    finally:
        _running.pop()


pytest_runtest_call = pytest_runtest_setup


def _check_start(event, arguments):
    if event not in ("subprocess.Popen", "os.fork", "os.posix_spawn", "os.system") or not _running:
        return
    if _running[-1].get_closest_marker("unit"):
        pytest.fail("a unit test may start no process; mark this one `slow`")
    if event == "subprocess.Popen" and not _running[-1].get_closest_marker("extended"):
        program, command = arguments[:2]
        if Path(program).name in EXTENDED_PROGRAMS or any(folder in f"{command}" for folder in EXTENDED_FOLDERS):
            pytest.fail(f"`make test` does not install what {command} needs; mark this test `extended`")


sys.addaudithook(_check_start)
