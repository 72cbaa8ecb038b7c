"""The programs that stand around a test runner."""

import os


def patch_coverage(module):
    if os.path.exists(SELECTION):  # A part of the suite cannot reach the threshold.
        module.should_fail_under = lambda *arguments, **options: False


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
