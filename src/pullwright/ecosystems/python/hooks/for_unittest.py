"""Reports on the outermost unittest suite that runs, under unittest's runner, Django's or any other."""

import functools
import sys

__unittest = True  # unittest leaves such a module out of its tracebacks
STATUSES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}
REPORTED = []  # the result of the latest run, if it reached its end and reported failures


def patch_suites(module):
    # Django's parallel suite has a `run` of its own, and is reached by being called.
    for owner, name in ((module.BaseTestSuite, "__call__"), (module.TestSuite, "run")):
        setattr(owner, name, reporting(getattr(owner, name)))


def patch_loader(module):
    """Test modules are imported before the run starts."""
    for name in ("discover", "loadTestsFromName"):
        setattr(module.TestLoader, name, out_of_sight()(getattr(module.TestLoader, name)))


def patch_runner(module):
    """Once the failures are printed and reported, whatever started the runner sees none, and goes on."""
    run_tests = module.TextTestRunner.run

    @functools.wraps(run_tests)
    def run(*arguments, **options):
        result = run_tests(*arguments, **options)
        if any(result is each for each in REPORTED):
            for name in ("failures", "errors", "unexpectedSuccesses"):
                setattr(result, name, [])
        return result

    module.TextTestRunner.run = run


def reporting(method):
    @functools.wraps(method)
    def run_suite(suite, result, *rest, **options):
        run = Run.start()
        if not run:
            return method(suite, result, *rest, **options)
        complete = False
        try:
            if run.selection:
                narrow(suite, run.selection)
            for each in (result, suite):
                if getattr(each, "failfast", False):
                    each.failfast = False
            replaced = listen(result, run)
            try:
                returned = method(suite, result, *rest, **options)
            finally:
                for name in replaced:
                    vars(result).pop(name, None)
            complete = not getattr(result, "shouldStop", False)
            REPORTED[:] = [result] if complete and run.has_failures else []
            return returned
        finally:
            run.finish(complete)

    return run_suite


def listen(result, run):
    """Returns the names of the methods that it has wrapped."""
    busy = []  # One of a result's methods may call another.

    def record(name, test, *details):
        if name == "addSubTest":
            if details[1] is not None:
                run.add_failed_subtest(name_of(test), details[0]._subDescription())
        elif hasattr(test, "_subDescription"):  # a skipped subtest, after which its test has no result of its own
            run.add(name_of(test.test_case), STATUSES[name])
        else:
            run.add(name_of(test), "broken" if type(test).__name__ == "_FailedTest" else STATUSES[name])

    def wrap(name, method):
        def wrapper(*arguments, **options):
            if not busy:
                record(name, *arguments, *options.values())
            busy.append(name)
            try:
                return method(*arguments, **options)
            finally:
                busy.pop()

        return wrapper

    names = [name for name in (*STATUSES, "addSubTest") if hasattr(result, name)]
    for name in names:
        setattr(result, name, wrap(name, getattr(result, name)))
    return names


def name_of(test):
    kind = type(test)
    if kind.__module__ == "unittest.loader":  # It stands for a module that did not load, or that skipped itself.
        return test._testMethodName
    if kind.__name__ == "_ErrorHolder":  # "setUpClass (module.Class)" or "setUpModule (module)"
        fixture, _, place = test.id().rstrip(")").partition(" (")
        return "::".join([*(place.rsplit(".", 1) if fixture.endswith("Class") else [place]), fixture])
    prefix, name = f"{kind.__module__}.{kind.__qualname__}.", test.id()
    if name.startswith(prefix):
        return f"{kind.__module__}::{kind.__qualname__}::{name[len(prefix) :]}"
    return "::".join(name.rsplit(".", 1))  # a doctest, or a function


def members(suite):
    """The list that a suite runs. None for a test, and for a suite of an unknown kind, which runs whole."""
    found = getattr(suite, "subsuites", getattr(suite, "_tests", None))
    return found if isinstance(found, list) else None


def leaves(suite):
    return [suite] if members(suite) is None else [leaf for each in members(suite) for leaf in leaves(each)]


def narrow(suite, selection):
    def is_wanted(test):
        if not hasattr(test, "id") or type(test).__name__ == "_FailedTest":
            return True
        name, module = name_of(test), sys.modules.get(type(test).__module__)
        return name.startswith(fixtures) or selection.holds(name, getattr(module, "__file__", None) or "")

    def prune(each):
        if members(each) is None:
            return id(each) in kept
        members(each)[:] = filter(prune, members(each))
        return bool(members(each))

    # A fixture runs only for the tests that it serves.
    parts = (name.rpartition("::") for name in selection.functions)
    fixtures = tuple(place + "::" for place, _, leaf in parts if leaf.startswith(("setUp", "tearDown")))
    tests = leaves(suite)
    # A run with no test fails, and would stop a chain of commands whose next one has the wanted tests.
    kept = set(map(id, list(filter(is_wanted, tests)) or tests[:1]))
    prune(suite)
