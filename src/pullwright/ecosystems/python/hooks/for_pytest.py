"""Adds a reporting plug-in to pytest, whether a command or `pytest.main()` starts it."""

import os
import sys

# One failure must not hide the others. As arguments, these reach xdist's workers too.
KEEP_GOING = ["--maxfail=0", "--continue-on-collection-errors"]
PASSED, TESTS_FAILED, NO_TESTS = 0, 1, 5  # exit codes


def patch_pytest(module):
    prepare = module._prepareconfig

    def prepare_with_reporter(args=None, plugins=None, *rest, **options):
        run = Run.start()
        if not run:
            return prepare(args, plugins, *rest, **options)
        args = sys.argv[1:] if args is None else [os.fspath(args)] if isinstance(args, os.PathLike) else args
        if isinstance(args, (list, tuple)):
            end = args.index("--") if "--" in args else len(args)
            args = [*args[:end], *KEEP_GOING, *args[end:]]
        reporter = PytestReporter(run)
        ours = [reporter, pytest_selector(run.selection)] if run.selection else [reporter]
        try:
            config = prepare(args, [*(plugins or ()), *ours], *rest, **options)
        except BaseException as error:
            if isinstance(error, module.ConftestImportFailure):
                run.add(os.path.relpath(str(error.path)), "broken")
            run.finish(complete=False)
            raise
        return config

    module._prepareconfig = prepare_with_reporter


def hook(**options):
    """`pytest.hookimpl`. This file is loaded while pytest itself is being imported."""

    def mark(function):
        function.pytest_impl = options
        return function

    return mark


class PytestReporter:
    def __init__(self, run):
        self._run, self._statuses, self._with_failed_subtests = run, {}, set()
        self._complete, self._interrupted, self._grouped = False, False, False

    @hook(hookwrapper=True)
    def pytest_cmdline_main(self, config):
        self._grouped = getattr(config.option, "dist", "") == "loadgroup"
        for option in ("lf", "stepwise"):  # They would leave out what passed in the run before.
            setattr(config.option, option, False)
        outcome = yield
        if self._complete and self._run.has_failures and not outcome.excinfo:
            outcome.force_result(PASSED)  # Whatever started pytest goes on. The report fails the check.
        asks_for_tests = not any(getattr(config.option, each, False) for each in ("help", "version", "markers"))
        self._run.finish(self._complete if asks_for_tests else None)

    def pytest_collectreport(self, report):
        if not report.passed:
            self._run.add(report.nodeid or ".", "broken" if report.failed else "skipped")

    @hook(tryfirst=True)
    def pytest_runtest_logreport(self, report):
        test = report.nodeid
        if self._grouped and test.rfind("@") > max(test.rfind("]"), test.rfind("::")):  # xdist adds the group's name
            test = test.rpartition("@")[0]
        describe = getattr(report, "_sub_test_description", None) or getattr(report, "sub_test_description", None)
        if describe:
            if report.failed:
                self._with_failed_subtests.add(test)
                # Under xdist, pytest quotes each value once more. The name must be the same without it.
                self._run.add_failed_subtest(test, describe().translate(dict.fromkeys(b"'\"\\")))
            return
        if report.outcome == "rerun":
            self._statuses.pop(test, None)
        elif (report.when == "call" or not report.passed) and self._statuses.get(test) != "failed":
            self._statuses[test] = report.outcome
        if report.when not in ("setup", "call"):  # its teardown, or the crash of its worker
            self._settle(test)

    def _settle(self, test):
        status = self._statuses.pop(test, None)
        if status == "failed" or (status in ("passed", "skipped") and test not in self._with_failed_subtests):
            self._run.add(test, status)

    def pytest_keyboard_interrupt(self):  # `pytest.exit()` too, which can ask for any exit code
        self._interrupted = True

    def pytest_sessionfinish(self, session, exitstatus):
        for test in list(self._statuses):
            self._settle(test)
        stopped = self._interrupted or session.shouldstop or session.shouldfail
        self._complete = exitstatus in (PASSED, TESTS_FAILED, NO_TESTS) and not stopped


def pytest_selector(selection):
    import pytest

    # A node id starts with a path from pytest's root folder, or is shorter still for a file outside it.
    endings = tuple("/" + each.partition("::")[0] if each[:2] != "::" else "" for each in selection.functions)

    def is_needless(path):
        if os.path.basename(path) in ("__init__.py", "conftest.py") or os.path.isdir(path):
            return None
        return None if path.endswith(endings) or os.path.realpath(path) in selection.files else True

    class Selector:
        if int(pytest.__version__.partition(".")[0]) >= 7:

            def pytest_ignore_collect(self, collection_path):
                return is_needless(str(collection_path))
        else:

            def pytest_ignore_collect(self, path):
                return is_needless(str(path))

        @hook(hookwrapper=True)
        def pytest_cmdline_main(self, config):
            if hasattr(config.option, "numprocesses"):  # Workers would know nothing of the selection.
                config.option.numprocesses, config.option.dist, config.option.tx = 0, "no", []
            yield

        def pytest_sessionstart(self, session):
            coverage = session.config.pluginmanager.getplugin("_cov")
            if coverage:
                coverage.options.cov_fail_under = 0

        def pytest_collection_modifyitems(self, items):
            items[:] = [
                item for item in items if selection.holds(item.nodeid, str(getattr(item, "path", None) or item.fspath))
            ]

        def pytest_sessionfinish(self, session, exitstatus):
            if exitstatus == NO_TESTS:  # They may be in the next command of a chain.
                session.exitstatus = PASSED

    return Selector()
