"""Runs the repository's formatters on a change, before it is judged."""

import shlex
from dataclasses import dataclass, field

from pullwright.core.events import CommandStarted, Emit
from pullwright.core.text import listing, one_line
from pullwright.repo.environments import Environments
from pullwright.repo.profile import Profile
from pullwright.repo.setup_inputs import PRE_COMMIT
from pullwright.repo.surroundings import WithVariables

TIMEOUT = 600


@dataclass
class Fixed:
    files: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


async def fix(environments: Environments, profile: Profile, thread: str, parent: str, work: str, emit: Emit) -> Fixed:
    """In a fresh sandbox, and only the change's own files are taken back: a formatter may rewrite the whole tree."""
    mirror, fixed = environments.mirror, Fixed()
    changed = [
        file.path for file in (await mirror.change(parent, work)).files if file.new and file.new.mode.startswith("100")
    ]
    if not changed:
        return fixed
    async with environments.fresh(f"fix-{thread}", profile, work) as (workspace, _):
        sandbox, commands = WithVariables(workspace.sandbox, profile.env), {each: each for each in profile.fix}
        if profile.pre_commit:
            await sandbox.upload(
                config := f"{sandbox.scratch}/{PRE_COMMIT}", profile.files.contents.get(PRE_COMMIT, b"")
            )
            commands["pre-commit"] = f'pre-commit run --config {shlex.quote(config)} --files "$@"'
        arguments = shlex.join(f"./{path}" if path.startswith("-") else path for path in changed)
        for name, command in commands.items():
            await emit(CommandStarted(purpose="fix", command=name))
            for _attempt in range(2):  # Many a fixer fails when it has changed something.
                output = await sandbox.run(f"set -- {arguments}\n{command}", timeout=TIMEOUT, env={"NO_COLOR": "1"})
                if not output.exit_code:
                    break
            if not output.ok:
                ending = "failed" if output.exit_code else f"was stopped after {TIMEOUT} s"
                fixed.notes.append(
                    f"The fix command `{one_line(name, 80)}` {ending}: {one_line(output.text[-300:], 300)}"
                )
        after = await workspace.save(work, f"{thread}-fix")
    others = []
    for file in (await mirror.change(work, after)).files:
        if file.path in changed and file.new and file.new.content is not None and file.new.mode.startswith("100"):
            fixed.files[file.path] = file.new.content
        elif file.old:
            others.append(one_line(file.path))
    if others:
        fixed.notes.append(f"The fix commands would also rewrite {listing(others)}, which this change leaves alone.")
    return fixed
