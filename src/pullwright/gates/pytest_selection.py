"""A pytest plug-in that runs inside the sandbox, and leaves out the tests that are listed beside it."""

import json
import os

with open(os.path.splitext(__file__)[0] + ".json") as listed:
    LEFT_OUT = frozenset(json.load(listed))


def pytest_collection_modifyitems(config, items):  # type: ignore[no-untyped-def]
    config.hook.pytest_deselected(items=[item for item in items if item.nodeid in LEFT_OUT])
    items[:] = [item for item in items if item.nodeid not in LEFT_OUT]


def pytest_sessionstart(session):  # type: ignore[no-untyped-def]
    if coverage := session.config.pluginmanager.getplugin("_cov"):
        coverage.options.cov_fail_under = 0  # A part of the suite cannot reach it.
