"""Reading what test runners and linters print. The output is untrusted, so every pattern runs in linear time."""

from pullwright.gates.reports import go, javascript, python, rust, tap
from pullwright.gates.reports.commands import echoes_fail_fast, report_environment, verbose_command
from pullwright.gates.reports.findings import parse_findings
from pullwright.gates.reports.junit import parse_junit
from pullwright.gates.reports.report import Finding, TestReport
from pullwright.gates.reports.tally import merge

__all__ = [
    "Finding",
    "TestReport",
    "parse_findings",
    "parse_junit",
    "parse_tests",
    "report_environment",
    "verbose_command",
]


def parse_tests(output: str, junit: bytes | None) -> TestReport | None:
    """Every run in the output as one report, or None when it shows no runner that we know."""
    output = output.replace("\r\n", "\n") + "\n"
    reports, rest = python.pytest_runs(output, junit)
    for read in (python.unittest_runs, tap.runs, javascript.runs, go.runs, rust.runs):
        reports += read(rest)
    if not reports:
        return None
    failing = any(report.failed or report.broken for report in reports)
    return merge(reports, complete=not (failing and echoes_fail_fast(output)))
