"""Tells the job that runs the main suite from those that test something on the side."""

import math
import re
from collections.abc import Iterable

from pullwright.detection.ci.jobs import CiJob
from pullwright.detection.ci.matrix import OTHER_SYSTEM
from pullwright.detection.ci.purposes import is_side

_LESSER = re.compile(r"(?i)integration|cov|lint|style|format|typ(?:e|ing)|support|versions|extra|i[36]86|arm|32")
SIDE_JOB = 4  # A job that costs this much is never run beside another.


def ranked(jobs: Iterable[CiJob]) -> list[CiJob]:
    """Those that run tests, the best first."""
    return sorted((job for job in jobs if job.has("test")), key=cost)


def cost(job: CiJob) -> float:
    names, tests = f"{job.name} {job.title}", [step for step in job.steps if step.kind == "test"]
    return (
        job.oddness
        + SIDE_JOB * (is_side(names) + bool(OTHER_SYSTEM.search(job.name)))
        + 2 * all(is_side(step.command) or is_side(step.cwd) for step in tests)
        + 1.5 * bool(_LESSER.search(names))
        + 1 * (not any(step.ecosystem for step in tests))
        + 0.5 * all(step.cwd for step in tests)
        + 0.25 * len(job.services)
        + 0.1 * math.sqrt(min(len(step.command.split()) for step in tests))
        - bool(re.search(r"(?i)test|spec", job.name))
        - 0.5 * bool(re.search(r"(?i)unit", names))
        - 0.5 * bool(re.fullmatch(r"(?i)(?:unit.?)?tests?|build|ci|linux|ubuntu", job.name))
    )
