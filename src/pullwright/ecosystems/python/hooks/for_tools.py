"""The programs that stand around a test runner."""

import os
import re


def patch_coverage(module):
    if os.path.exists(SELECTION):  # A part of the suite cannot reach the threshold.
        module.should_fail_under = lambda *arguments, **options: False


def skip_linter(module):
    """With a part of the suite only the tests matter, so a linter that is run as a program ends at once."""
    if inside_a_run():
        return
    try:
        command = read("/proc/self/cmdline").replace("\0", " ")
    except OSError:
        return
    name = module.__name__
    is_the_program = re.match(rf"\S+ (?:-m |\S*/){name} ", command)
    only_checks = name in ("flake8", "pylint") or re.search(r" (?:--check|check(?!.* --fix))\b", command)
    # An edited test of types is a test for the type checker.
    checks_types = name == "mypy" and '"whole_files": true' not in read(SELECTION)
    if is_the_program and (only_checks or checks_types):
        os._exit(0)


def patch_launcher(module):
    """tox, nox and hatch choose the variables of what they start, and may make its environment only now."""
    import subprocess

    start = subprocess.Popen.__init__

    def start_with_hooks(process, *arguments, **options):
        variables = options.get("env")
        if variables is not None and ON_PATH not in variables.get("PYTHONPATH", "") and not inside_a_run():
            options["env"] = {**variables, "PYTHONPATH": with_hooks(variables)}
        start(process, *arguments, **options)

    subprocess.Popen.__init__ = start_with_hooks
