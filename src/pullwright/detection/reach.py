"""Which of a repository's projects a test step runs, and whether it runs only a part of one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from pullwright.core.repository.files import Files
from pullwright.detection.ci.purposes import is_side
from pullwright.ecosystems import ECOSYSTEMS, in_any
from pullwright.ecosystems.jobs import Step
from pullwright.ecosystems.projects import Project, inside, resolve

# The last ecosystem's build tools run the tests of any language.
_LANGUAGES = {each.name: each for each in ECOSYSTEMS[:-1]}
_ONLY_WHAT_CHANGED = re.compile(r"\baffected\b|--(?:since|changed|only-?[Cc]hanged|testmon|picked)|\[(?:origin/|HEAD)")


@dataclass(frozen=True)
class Reach:
    files: Files
    projects: Sequence[Project]
    _covered: dict[Step, list[Project]] = field(default_factory=dict)

    def covered(self, steps: Sequence[Step]) -> list[Project]:
        """The projects whose tests these steps run."""
        reached = {id(each) for step in steps if step.kind == "test" for each in self.of(step)}
        return [each for each in self.projects if id(each) in reached]

    def uncovered(self, steps: Sequence[Step]) -> list[Project]:
        reached = set(map(id, self.covered(steps)))
        return [each for each in self.projects if each.tested and id(each) not in reached]

    def of(self, step: Step) -> list[Project]:
        if step not in self._covered:
            self._covered[step] = self._of(step)
        return self._covered[step]

    def is_partial(self, steps: Sequence[Step]) -> bool:
        """Whether they run only what changed, or files and folders that hold under half of the tests."""
        tests = [step for step in steps if step.kind == "test"]
        if any(_ONLY_WHAT_CHANGED.search(step.command) for step in tests):
            return True
        named = [self._named_paths(step) or [step.cwd] for step in tests]
        if any(not path or "unit" in path.lower() for paths in named for path in paths):
            return False
        suite = {path for project in self.covered(tests) for path in self._test_modules(project)}
        folders = {each for paths in named for each in paths}
        return 2 * sum(any(inside(path, each) for each in folders) for path in suite) < len(suite)

    def languages(self, step: Step) -> set[str]:
        """Whose tests it runs. Empty if we cannot tell."""
        if step.ecosystem in _LANGUAGES:
            return {step.ecosystem}
        here = self.files.under(step.cwd)
        lines = [line for each in ECOSYSTEMS for text in each.behind(step.command, here) for line in text.splitlines()]
        commands = [part.strip("@-+ \t") for line in lines[:50] for part in re.split("&&|;", line)[:10]]
        return {name for name, each in _LANGUAGES.items() if any(each.steps(command, here) for command in commands)}

    def _of(self, step: Step) -> list[Project]:
        languages = self.languages(step)
        ours = [p for p in self.projects if not languages or p.ecosystem in languages or p.ecosystem not in _LANGUAGES]
        below = [each for each in ours if each.tested and each.folder != step.cwd and inside(each.folder, step.cwd)]
        if picked := self._picked(step, below):
            return picked
        around = [each for each in ours if inside(step.cwd, each.folder)]
        nearest = max((len(each.folder) for each in around if each.tested), default=0)
        # A member of a workspace has no set-up of its own, and the workspace's tests are taken to reach it.
        return [*(p for p in around if len(p.folder) >= nearest), *(p for p in below if not p.recipe.setup)]

    def _picked(self, step: Step, members: Sequence[Project]) -> list[Project]:
        """Those that it names by folder or by name, as in `--prefix apps/web` and `--filter @acme/web`."""
        picked = re.findall(r"(?:\s-[\w-]+|\bworkspace)[ =]['\":]?(?:\./)?([\w@][\w@./-]*)", step.command)
        names, paths = {each.rstrip("/").rpartition("/")[2] for each in picked}, self._named_paths(step)
        return [p for p in members if p.folder.rpartition("/")[2] in names or any(inside(x, p.folder) for x in paths)]

    def _named_paths(self, step: Step) -> list[str]:
        """The test files, and the folders with some, that are among its arguments."""
        words = [word.strip("'\"").partition("::")[0].removesuffix("...") for word in step.command.split()[:50]]
        # `test` alone is a subcommand more often than a folder.
        paths = [resolve(step.cwd, word.partition("*")[0] or ".") for word in words[1:] if word != "test"]
        is_test = in_any("test_modules").fullmatch
        return [
            path
            for path in paths
            if (self.files.has(path) and is_test(path)) or any(map(is_test, self.files.under(path).paths))
        ]

    def _test_modules(self, project: Project) -> list[str]:
        if project.ecosystem not in _LANGUAGES:
            return []
        found = self.files.under(project.folder).matching(_LANGUAGES[project.ecosystem].test_modules)
        return [resolve(project.folder, path) for path in found if not is_side(path) and "integration" not in path]
