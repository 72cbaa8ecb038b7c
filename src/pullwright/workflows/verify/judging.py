"""Has the gates judge a subject, and gives the result the shape of a run's."""

import asyncio

from pullwright.core.threads.events import Emit, GatesFinished, StepStarted
from pullwright.core.threads.thread import Result
from pullwright.core.verdicts.evidence import Verdict
from pullwright.gates.inspection.contents import program_files
from pullwright.gates.inspection.expectations import with_reasons
from pullwright.gates.inspection.plugged import with_plugged_checks
from pullwright.gates.proof.claims import Account
from pullwright.gates.proof.sides import Sides
from pullwright.repo.disk import Disk
from pullwright.repo.environments.environments import Environments
from pullwright.store.threads.ledger import new_id
from pullwright.workflows.preparing.checking import open_gates
from pullwright.workflows.preparing.isolation import check_confined, isolated
from pullwright.workflows.services import Services
from pullwright.workflows.verify.kinds import kind_of
from pullwright.workflows.verify.subjects import Subject


async def judge(services: Services, subject: Subject, config: str | None, emit: Emit) -> Result:
    environments = _environments(services.disk, subject, emit)
    mirror, head, start = environments.mirror, subject.head, subject.start
    await emit(StepStarted(step="prepare"))
    gates = await open_gates(
        services.settings,
        services.store,
        services.secrets,
        environments,
        new_id(),
        emit,
        branch=subject.branch,
        base=subject.base,
        start=start,
        config=config,
    )
    try:
        await emit(StepStarted(step="gates"))
        sides = Sides(await mirror.change(start, head), gates.profile.checks, gates.profile.files)
        program = await asyncio.to_thread(program_files, sides, gates.profile.files)
        kind = kind_of(subject.titles or [subject.title], changes_the_program=bool(program))
        verdict = await gates.judge(head, start, Account(kind))
    finally:
        await gates.baseline.aclose()
    ask = "in its description" if subject.committed else "yet; commit it with a message that says why"
    verdict = with_reasons(verdict, subject.description, ask=ask)
    checks, address = services.plugins.checks, subject.repository.address
    verdict = await with_plugged_checks(verdict, checks, mirror, address, start, head)
    verdict = verdict.model_copy(update={"notes": (*verdict.notes, *subject.notes), "unjudged": subject.unjudged})
    verdict = Verdict.model_validate(services.secrets.redact_all(verdict.model_dump()))
    await emit(GatesFinished(commit=head, verdict=verdict))
    return Result(
        thread="",
        status=verdict.status,
        reason=verdict.headline,
        commit=head if subject.committed else None,
        pull_request=subject.pull_request,
        verdict=verdict,
    )


def _environments(disk: Disk, subject: Subject, emit: Emit) -> Environments:
    environments = disk.environments(subject.repository, emit)
    if not subject.from_fork:
        return environments
    check_confined(disk.settings)
    return isolated(disk, environments)
