"""One job of CI, as its reader builds it up: the part that is the same for every format."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from pullwright.core.repository.config import FILE_NAME, Service
from pullwright.core.repository.files import Files
from pullwright.core.text.plain import one_line
from pullwright.detection.ci.purposes import names_another_suite
from pullwright.detection.ci.services import image_parts, on_this_host, stand_in
from pullwright.detection.ci.started import Container, started_by
from pullwright.detection.ci.translating import Translator
from pullwright.detection.ci.variables import SANDBOX, settings
from pullwright.detection.shell.tracing import Budget, Shell, flattened
from pullwright.ecosystems import ECOSYSTEMS
from pullwright.ecosystems.jobs import Job, Step, Wanted

MOST_JOBS = 200
MOST_SERVICES = 10  # for one job
MOST_VARIABLES = 200  # in one table


def shown(text: str) -> str:
    """A name from the repository, as a source or a note gives it."""
    return one_line(re.sub("[\ue000-\ue004]", "", text))[:100]


def skipped(path: str, reason: object) -> str:
    return f"{shown(path)} is skipped, since {reason}."


@dataclass
class CiJob:
    files: Files
    path: str
    name: str
    title: str = ""  # the other names that it goes by, which tell what it is for
    oddness: int = 0  # the signs that it is not the ordinary way to test
    variables: dict[str, str] = field(default_factory=dict)  # for all its steps
    is_split: bool = False  # Its matrix divides the suite, and we follow one entry.
    steps: list[Step] = field(default_factory=list)
    side_tests: list[Step] = field(default_factory=list)  # those of its steps that are named for another suite
    services: dict[str, Service] = field(default_factory=dict)
    hosts: set[str] = field(default_factory=set)  # the names under which it reaches its services
    tools: list[Wanted] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    budget: Budget = field(default_factory=Budget)

    @property
    def job(self) -> Job:
        source = shown(self.path) + (f", job {shown(self.name)}" if self.name else "")
        main = [step for step in self.steps if step not in self.side_tests]
        steps = main if any(step.kind == "test" for step in main) else self.steps
        return Job(source, tuple(steps), settings(self._local(self.variables)), self.services, tuple(self.tools))

    def has(self, *kinds: str) -> bool:
        return any(step.kind in kinds for step in self.steps)

    def shell(self, variables: Mapping[str, str], forge: Mapping[str, str]) -> Shell:
        return Shell(self.files, "", self._local({**self.variables, **variables}), {**SANDBOX, **forge}, self.budget)

    def take(self, shell: Shell, label: str = "") -> None:
        """Adds the commands that the shell has met. `label` is what the step is called."""
        for command in flattened(shell.commands):
            self.stand_in_for(started_by(command.words, command.cwd, self.files))
        translator = Translator(self.files, self._local(self.variables), label)
        self.steps += (steps := translator.steps(shell.commands))
        if names_another_suite(label):
            self.side_tests += [step for step in steps if step.kind == "test"]
        self.oddness += translator.doubts
        if translator.packages:
            names = shown(", ".join(translator.packages))
            self.notes.append(f"CI installs system packages, which we leave to the machine: {names}.")

    def stand_in_for(self, containers: list[Container]) -> None:
        """Serves the known images among those that the job starts. Others are mostly its own, and get no note."""
        for each in containers[:MOST_SERVICES]:
            if stand_in(each.image, {}, []) and len(self.services) < MOST_SERVICES:
                self.serve(each.name, each.image, each.variables, each.ports)

    def run_in(self, image: str) -> None:
        name, tag = image_parts(image)
        if version := re.match(r"\d+(?:\.\d+){0,2}", tag):
            tools = [tool for each in ECOSYSTEMS for key, tool in each.images.items() if name in (key, tool)][:1]
            self.tools += [Wanted(tool, version[0], self.path) for tool in tools]

    def serve(self, name: str, image: str, variables: Mapping[str, str], ports: list[str]) -> dict[str, str]:
        """Adds a service, and returns the map from its container's ports to the host's."""
        if not (found := stand_in(image, variables, ports)):
            self.oddness += 1
            self.notes.append(
                f"CI's service {shown(image)} is not started. If tests need it, add it to [services] in {FILE_NAME}."
            )
            return {}
        service, mapped = found
        if all(each.ready != service.ready for each in self.services.values()):  # Two cannot share a port.
            self.services[re.sub(r"[^\w-]+", "-", name)[:40]] = service
        self.hosts.add(name)
        return mapped

    def _local(self, variables: Mapping[str, str]) -> dict[str, str]:
        return {name: on_this_host(name, value, self.hosts) for name, value in variables.items()}
