"""Whether a job that also fails on the base has a failure of its own."""

import pytest

from pullwright.engine.triage import fail_alike
from pullwright.forges.github_ci import Job

OLD = "##[group]Run pytest\nFAILED tests/test_a.py::test_old - Error at 0x7f3a in 0.31s\n1 failed, 9 passed in 2.1s"


@pytest.mark.parametrize(
    ("ours", "base", "inherited"),
    [
        (OLD.replace("7f3a", "55b0").replace("0.31", "1.07").replace("9 passed", "12 passed"), OLD, True),
        (f"{OLD}\nFAILED tests/test_b.py::test_new - assert 1 == 2", OLD, False),
        (f"{OLD}\nsrc/b.py:3:1: F401 `os` imported but unused", OLD, False),
        ("##[group]Run make build\nmake: *** stopped", OLD, False),
        (OLD, None, True),
    ],
    ids=["the same", "another test", "a linter's finding", "an earlier step", "the base's log has expired"],
)
async def test_a_broken_job_hides_no_new_failure(ours, base, inherited):
    async def report(job):
        return {1: ours, 2: base}[job.id]

    jobs = ([Job("CI / test", "failed", "job", number)] for number in (1, 2))
    assert await fail_alike(*jobs, report) == ({"CI / test"} if inherited else set())
