"""The steps of one job of GitHub Actions."""

import posixpath
import re
from dataclasses import dataclass, replace
from typing import Any

from pullwright.core.repository.files import Table, dig, table
from pullwright.detection.ci.documents import listed, load, text_of
from pullwright.detection.ci.expressions import Partial, interpolate, may_hold, resolved
from pullwright.detection.ci.jobs import MOST_VARIABLES, CiJob
from pullwright.detection.ci.translating import placed
from pullwright.detection.ci.variables import SANDBOX
from pullwright.detection.shell.syntax import Unreadable
from pullwright.detection.shell.tracing import Command
from pullwright.detection.shell.words import ASSIGNMENT, ROOT, UNKNOWN, bounded, is_plain
from pullwright.ecosystems import ECOSYSTEMS
from pullwright.ecosystems.jobs import Wanted
from pullwright.ecosystems.projects import inside, resolve

_DEEPEST_ACTION = 3
_FILES = {name: f"/{name}" for name in ("GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT")}
_FORGE = {
    **_FILES,
    **dict.fromkeys(("GITHUB_SHA", "GITHUB_REF", "GITHUB_REF_NAME", "GITHUB_REPOSITORY", "GITHUB_TOKEN"), UNKNOWN),
    "GITHUB_ACTIONS": "true",
    "GITHUB_WORKSPACE": ROOT,
    "RUNNER_OS": "Linux",
    "RUNNER_TEMP": SANDBOX["TMPDIR"],
    "OSTYPE": "linux-gnu",
}
# They only run the command in one of their inputs.
_WRAPPING_ACTIONS = {
    "nick-fields/retry": "command",
    "nick-invision/retry": "command",
    "coactions/setup-xvfb": "run",
    "gabrielbb/xvfb-action": "run",
}
_VERSION_REF = re.compile(r"stable|beta|nightly[\d-]*|\d+\.[\d.]+")
_SERVICE_ACTIONS = re.compile(r"[\w-]+/(?:actions?-)?(?:setup-)?(postgres(?:ql)?|redis|mysql|mariadb|mongodb)(?:-\w+)*")


def variables_of(holder: Any, contexts: Table) -> dict[str, str]:
    pairs = list(table(holder, "env").items())[:MOST_VARIABLES]
    return {name: bounded(interpolate(value, contexts)) for name, value in pairs}


def inputs_of(callee: Table, caller: Table, contexts: Table) -> Table:
    defaults = {name: dig(each, "default") for name, each in table(callee, "inputs").items()}
    given = list((defaults | table(caller, "with")).items())[:MOST_VARIABLES]
    return {name: resolved(value, contexts) for name, value in given}


@dataclass
class Runner:
    job: CiJob
    defaults: Table
    entries: list[Table]  # of the matrix: those as ordinary as the one that we follow
    checkout: str = ""  # the folder of the workspace that holds the repository

    def run(self, steps: Any, contexts: Table, variants: list[Table] | None = None, depth: int = 0) -> None:
        """`variants` are the contexts as other entries of the matrix have them."""
        outputs = Partial()
        variants = [{"matrix": entry} for entry in self.entries[:30]] if variants is None else variants
        for step in map(table, listed(steps)):
            self.job.budget.spend(1 + (len(table(step, "env")) + len(table(step, "with"))) // 5)
            known = contexts | {"env": contexts["env"] | self.job.variables, "steps": outputs}
            own = (contexts["env"] if depth else {}) | variables_of(step, known)
            known["env"] |= own
            if not may_hold(step.get("if"), known):
                continue
            before = len(self.job.steps)
            if "uses" in step:
                self._use(step, known, variants, depth)
            else:
                written = self._script(self.defaults | step if not depth else step, own, known)
                outputs[text_of(step.get("id"))] = Partial(outputs=written)
            if resolved(step.get("continue-on-error"), known) is True:  # CI does not hold a change to these.
                self.job.steps[before:] = [s for s in self.job.steps[before:] if s.kind not in ("lint", "types")]

    def _script(self, step: Table, variables: dict[str, str], contexts: Table) -> Table:
        """Gives the step's outputs."""
        if not re.match(r"(?:\S*/)?(?:ba)?sh\b|pwsh|$|" + UNKNOWN, interpolate(step.get("shell"), contexts)):
            return Partial()
        shell = self.job.shell(variables, _FORGE | {"GITHUB_ACTION_PATH": contexts["github"].get("action_path", "")})
        folder = _in_workspace(interpolate(step.get("working-directory"), contexts))
        starts_inside = inside(folder, self.checkout)
        shell.cwd = shell.locate(
            folder.removeprefix(self.checkout).lstrip("/") if starts_inside and self.checkout else folder
        )
        try:
            shell.run(interpolate(step.get("run"), contexts))
        except Unreadable:
            self.job.budget.spend()
            return Partial()
        outputs = Partial()
        for command in shell.commands:
            self._record(command, outputs)
        if not starts_inside:
            shell.commands = [self._in_checkout(each) for each in shell.commands]
        self.job.take(shell, text_of(step.get("name")))
        return outputs

    def _in_checkout(self, command: Command) -> Command:
        _, found, rest = f"/{command.cwd}/".partition(f"/{self.checkout}/")
        return replace(command, cwd=rest.rstrip("/") if found else UNKNOWN)

    def _record(self, command: Command, outputs: Table) -> None:
        """What `echo` writes to the files by which a step talks to later ones."""
        text, variables = " ".join(command.words[1:]), self.job.variables
        if command.words[0] != "echo":
            return
        if command.output == _FILES["GITHUB_PATH"] and (text.startswith(ROOT) or re.match(r"[\w.]", text)):
            folder = text if text.startswith(ROOT) else f"{ROOT}/{text}"
            variables["PATH"] = bounded(f"{folder}:{variables.get('PATH', SANDBOX['PATH'])}")
        elif command.output == _FILES["GITHUB_ENV"] and (assigned := ASSIGNMENT.fullmatch(text)):
            variables[assigned[1]] = assigned[3]
        elif command.output == _FILES["GITHUB_OUTPUT"] and is_plain(text):
            outputs[text.partition("=")[0]] = text.partition("=")[2]

    def _use(self, step: Table, contexts: Table, variants: list[Table], depth: int) -> None:
        target, _, ref = text_of(step["uses"]).partition("@")
        if target.startswith("./"):
            return self._composite(resolve("", target), step, contexts, variants, depth)
        name, inputs = target.lower(), _inputs(step, ref, contexts)
        if name == "actions/checkout":
            self._check_out(step, contexts)
        elif name in _WRAPPING_ACTIONS:
            script = {**table(step, "with"), "run": inputs.get(_WRAPPING_ACTIONS[name]), "name": step.get("name")}
            self._script(script, variables_of(step, contexts), contexts)
        elif service := _SERVICE_ACTIONS.fullmatch(name):
            self.job.serve(service[1], service[1], {}, [])
        for ecosystem in ECOSYSTEMS:
            if name in ecosystem.setup_actions:
                tool, key = ecosystem.setup_actions[name]
                named = ref if key.endswith("@") and _VERSION_REF.fullmatch(ref) else ""
                given = (_inputs(step, ref, contexts | each) for each in [{}, *variants])
                self._want(tool, [each.get(key.removesuffix("@"), named) for each in given])
            steps = ecosystem.action(name, inputs, self.job.files) or ()
            self.job.steps += placed((replace(each, ecosystem=each.ecosystem or ecosystem.name) for each in steps), "")
        return None

    def _check_out(self, step: Table, contexts: Table) -> None:
        if UNKNOWN not in (interpolate(dig(step, "with", "repository"), contexts) or UNKNOWN):
            self.job.oddness += 3  # It tests, or needs, another project.
        elif not self.job.has("test"):
            self.checkout = _in_workspace(interpolate(dig(step, "with", "path"), contexts))

    def _want(self, tool: str, versions: list[str]) -> None:
        distinct = dict.fromkeys(line.strip() for each in versions for line in each.splitlines() if line.strip())
        self.job.oddness += 2 * any(re.match("nightly|beta", each) for each in versions[:1])
        if distinct:
            others = [each for each in self.job.tools if each.tool != tool]
            self.job.tools = [*others, Wanted(tool, " || ".join(distinct), self.job.path)]

    def _composite(self, folder: str, step: Table, contexts: Table, variants: list[Table], depth: int) -> None:
        paths = [posixpath.join(folder, name) for name in ("action.yml", "action.yaml")]
        path = next((each for each in paths if each in self.job.files.contents), None)
        if not path or depth >= _DEEPEST_ACTION:
            return
        self.job.budget.spend(len(self.job.files.contents[path]) // 200)
        action = load(self.job.files, path)

        def inputs(known: Table) -> Table:  # Those of an action are always text.
            return {"inputs": {key: interpolate(value, {}) for key, value in inputs_of(action, step, known).items()}}

        github = Partial(contexts["github"], action_path=f"{ROOT}/{folder}")
        inner = contexts | inputs(contexts) | {"github": github, "env": variables_of(step, contexts)}
        others = [each | inputs(contexts | each) for each in variants]
        self.run(dig(action, "runs", "steps"), inner, others, depth + 1)


def _in_workspace(folder: str) -> str:
    return resolve("", f".{folder[1:]}" if folder.startswith(ROOT) else folder)


def _inputs(step: Table, ref: str, contexts: Table) -> dict[str, str]:
    """Those that we know. The action's ref, which may be a version, is the input `@`."""
    given = {name.lower(): bounded(interpolate(value, contexts)) for name, value in table(step, "with").items()}
    return {name: value.replace(ROOT, ".") for name, value in given.items() if is_plain(value)} | {"@": ref}
