"""Runs the repository's formatters on a change, before it is judged."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pullwright.core.repository.change import ChangedFile
from pullwright.core.text.plain import listing, one_line
from pullwright.core.threads.events import CommandStarted, Emit
from pullwright.repo.environments.environments import Environments
from pullwright.repo.environments.setup_inputs import PRE_COMMIT
from pullwright.repo.environments.variables import WithVariables
from pullwright.repo.profile.profile import Profile
from pullwright.repo.worktrees.workspace import Workspace

TIMEOUT = 600


@dataclass
class Fixed:
    files: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


async def fix(environments: Environments, profile: Profile, thread: str, parent: str, work: str, emit: Emit) -> Fixed:
    """In a fresh sandbox, and only the change's own files are taken back: a formatter may rewrite the whole tree."""
    mirror, fixed = environments.mirror, Fixed()
    files = [file for file in (await mirror.change(parent, work)).files if file.new and file.new.mode.startswith("100")]
    changed, commands = [file.path for file in files], {each: each for each in profile.fix}
    if profile.pre_commit and (why := await environments.hooks_failure(profile)):
        fixed.notes.append(f"pre-commit's hooks were not run, since they could not be installed: {why}.")
    hooks = profile.pre_commit and not fixed.notes
    if not (changed and (commands or hooks or profile.formatters)):
        return fixed
    async with environments.fresh(f"fix-{thread}", profile, work) as (workspace, setup_failure):
        fixer = _Fixer(workspace, environments, profile, f"{thread}-fix", emit)
        if profile.formatters and not hooks and not setup_failure:  # The hooks have their own versions of them.
            await fixer.format(parent, work, changed, edited={file.path for file in files if file.old})
        if hooks:
            config = f"{workspace.sandbox.scratch}/{PRE_COMMIT}"
            await workspace.sandbox.upload(config, profile.files.contents.get(PRE_COMMIT, b""))
            commands["pre-commit"] = f'pre-commit run --config {shlex.quote(config)} --files "$@"'
        fixed.notes += await fixer.run(commands, changed)
        after = await workspace.save(work, f"{thread}-fix")
    fixed.files, others = _own_and_others((await mirror.change(work, after)).files, set(changed))
    if others and commands:
        fixed.notes.append(f"The fix commands would also rewrite {listing(others)}, which this change leaves alone.")
    return fixed


def _own_and_others(rewritten: Sequence[ChangedFile], own: set[str]) -> tuple[dict[str, bytes], list[str]]:
    """The new content of the change's own files, and the names of other files that were there before."""
    contents, others = {}, []
    for file in rewritten:
        if file.path in own and file.new and file.new.content is not None and file.new.mode.startswith("100"):
            contents[file.path] = file.new.content
        elif file.old:
            others.append(one_line(file.path))
    return contents, others


class _Fixer:
    def __init__(
        self, workspace: Workspace, environments: Environments, profile: Profile, name: str, emit: Emit
    ) -> None:
        self._workspace, self._mirror, self._profile = workspace, environments.mirror, profile
        self._sandbox, self._name, self._emit = WithVariables(workspace.sandbox, profile.env), name, emit

    async def run(self, commands: Mapping[str, str], paths: Sequence[str], *, tries: int = 2) -> list[str]:
        """Returns a note for each that fails. Each is tried twice, since many fail whenever they change a file."""
        arguments, notes = shlex.join(f"./{path}" if path.startswith("-") else path for path in paths), []
        for name, command in commands.items():
            await self._emit(CommandStarted(purpose="fix", command=name))
            for _ in range(tries):
                output = await self._sandbox.run(
                    f"set -- {arguments}\n{command}", timeout=TIMEOUT, env={"NO_COLOR": "1"}
                )
                if not output.exit_code:
                    break
            if not output.ok:
                ending = "failed" if output.exit_code else f"was stopped after {TIMEOUT} s"
                notes.append(f"The fix command `{one_line(name, 80)}` {ending}: {one_line(output.text[-300:], 300)}")
        return notes

    async def format(self, parent: str, work: str, changed: Sequence[str], edited: set[str]) -> None:
        """With the formatters that we detected. A file that they would also rewrite on the base is left alone, since
        the change would drown in their edits. If one fails, the checks will say what is wrong."""
        formatted = await self._formatted(work, changed)
        if not (doubtful := sorted(edited.intersection((await self._mirror.change(work, formatted)).paths))):
            return
        await self._workspace.check_out(parent)
        unformatted = set((await self._mirror.change(parent, await self._formatted(parent, doubtful))).paths)
        undone = {
            file.path: file.old
            for file in (await self._mirror.change(work, formatted)).files
            if file.path in unformatted
        }
        await self._workspace.check_out(await self._mirror.overlay(formatted, undone) if undone else formatted)

    async def _formatted(self, commit: str, paths: Sequence[str]) -> str:
        await self.run({each: each for each in self._profile.formatters}, paths, tries=1)
        return await self._workspace.save(commit, self._name)
