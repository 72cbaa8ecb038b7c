"""The JSON lines that our own reporters write, for runners that have a plug-in interface and no report of their own.

    {"test": "tests/test_calc.py::test_add", "status": "passed"}     or failed, skipped or broken
    {"complete": true}                                               last; false if the runner stopped early

A file without that last line is of a runner that crashed.
"""

import json

from pullwright.ecosystems.reports.report import UNFINISHED, TestReport, relative

_STATUSES = ("passed", "failed", "skipped", "broken")


def read_events(data: bytes) -> TestReport:
    names: dict[str, list[str]] = {status: [] for status in _STATUSES}
    complete, damaged = False, False
    for line in filter(None, data.decode(errors="replace").split("\n")):
        try:
            event = json.loads(line)
            if "complete" in event:
                complete = event["complete"] is True
            else:
                names[event["status"]].append(relative(event["test"]))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            damaged = True
    if not (complete or any(names.values())):
        return UNFINISHED
    return TestReport.model_validate({**names, "complete": complete and not damaged})
