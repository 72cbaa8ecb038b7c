"""What Ruby's commands in a CI job come to."""

import re
from collections.abc import Mapping, Sequence

from pullwright.core.repository.files import Files
from pullwright.ecosystems.invocations import Invocation, joined
from pullwright.ecosystems.jobs import Step, StepKind, first_of
from pullwright.ecosystems.projects import resolve
from pullwright.ecosystems.ruby import rake
from pullwright.ecosystems.ruby.recipe import INSTALL, OWN_GEMS

_PROGRAMS: dict[str, StepKind] = {
    **dict.fromkeys(("rspec", "cucumber", "minitest", "test-unit", "parallel_rspec", "parallel_test"), "test"),
    **dict.fromkeys(("rubocop", "standardrb", "reek", "erb_lint", "erblint", "haml-lint", "slim-lint"), "lint"),
    **dict.fromkeys(("steep", "srb"), "types"),
    # These write docs, deploy, or ask a server what is vulnerable or outdated today.
    **dict.fromkeys(
        ("yard", "rdoc", "jekyll", "cap", "kamal", "fastlane", "danger", "bundle-audit", "bundler-audit", "brakeman"),
        "skip",
    ),
}
_RELEASES = re.compile(r"(?:^|[:_-])(?:release|publish|push|deploy|upload|install|audit)(?:$|[:_-])")
_TASKS: dict[StepKind, str] = {
    "test": r"(?:.*[:_-])?(?:tests?|r?specs?|minitest|cucumber|features|default|ci)(?:[:_-].*)?",
    "lint": r"rubocop|standard|lint|style",
    "types": r"steep(?::check)?|typecheck|rbs(?::validate)?",
    "build": r"compile(?::.*)?|(?:app:)?db:.*|assets:precompile",
    "skip": r"build|package|gem|clean|clobber|docs?|yard|rdoc|coverage.*|.*:(?:auto_?correct\w*|fix)",
}
_WRITES = ("-a", "-A", "-x", "--autocorrect", "--autocorrect-all", "--auto-correct", "--fix")


def steps(command: str, files: Files) -> list[Step] | None:
    call = Invocation.of(command)
    if call.program in ("bundle", "bundler") and call.words[1:2] != ("exec",):
        return _bundle(call, command)
    if call.program == "gem":
        return _gem(call)
    if not (kind := _kind(call.after(2) if call.program in ("bundle", "bundler") else call, files)):
        return None
    # The hooks are loaded through this variable, so a command must add to it.
    variables = re.sub(r"(?<!\S)RUBYOPT=", 'RUBYOPT="${RUBYOPT-} "', call.variables)
    return [Step(kind, variables + command.lstrip().removeprefix(call.variables), "ruby")]


def _kind(call: Invocation, files: Files) -> StepKind | None:
    if call.program in ("rake", "rails"):
        names = [each for each in call.operands if re.fullmatch(r"\w[\w:-]*", each)]
        return _kind_of_tasks(names or ["default"], rake.rakefile(files))
    if call.program == "ruby":
        if call.words[1:] in (("-v",), ("--version",)):
            return "skip"
        return "test" if re.search(r"(?:\b|_|-I)(?:tests?|spec)(?:\b|_)", " ".join(call.words[1:])) else None
    kind = _PROGRAMS.get(call.program)
    return "skip" if kind == "lint" and call.has(*_WRITES) else kind


def _kind_of_tasks(names: list[str], rakefile: str) -> StepKind | None:
    reached = rake.reached(names, rakefile)
    every = [*names, *(name for task in reached for name in task.needs)]
    if any(map(_RELEASES.search, every)) or any("gem push" in each for task in reached for each in task.commands):
        return "skip"
    if any({"minitest", "rspec"} & set(task.commands) for task in reached):
        return "test"
    # A task that prepares the database has `test` in its name too.
    kinds = {
        "build" if re.fullmatch(_TASKS["build"], name) else kind
        for name in every
        for kind, pattern in _TASKS.items()
        if re.fullmatch(pattern, name)
    }
    return first_of(kinds, *_TASKS)


def _bundle(call: Invocation, command: str) -> list[Step] | None:
    action = call.words[1] if call.words[1:] and not call.words[1].startswith("-") else "install"
    if call.has("-v", "--version") or action in ("audit", "check", "clean", "env", "list", "outdated", "version"):
        return [Step("skip", command, "ruby")]
    if action in ("install", "update"):
        return [Step("install", f"{OWN_GEMS} && {command}", "ruby")]
    return [Step("install", command, "ruby")] if action in ("config", "lock") else None


def _gem(call: Invocation) -> list[Step]:
    names = [each for each in call.operands[1:] if re.fullmatch(r"[A-Za-z][\w-]*(?::[\w.]+)?", each)]
    # Bundler comes with Ruby, and fetches the version that a lock file names.
    if call.operands[:1] != ["install"] or all(each.partition(":")[0] == "bundler" for each in names):
        return [Step("skip", joined(call.words), "ruby")]
    return [Step("install", f'{joined(call.words)} --user-install --bindir "$HOME/.local/bin"', "ruby")]


def action(name: str, inputs: Mapping[str, str], files: Files) -> list[Step] | None:
    if name == "ruby/setup-ruby" and inputs.get("bundler-cache", "").lower() == "true":
        return [Step("install", INSTALL, "ruby", resolve("", inputs.get("working-directory", "")))]
    return [Step("skip", name, "ruby")] if name == "rubygems/release-gem" else None


def prepare(steps: Sequence[Step], files: Files) -> list[Step]:
    """A job may get its gems from an image or an action that we do not run."""
    ours = [step for step in steps if step.ecosystem == "ruby" and step.kind != "skip"]
    if any(OWN_GEMS in step.command or "bundle install" in step.command for step in ours):
        return list(steps)
    folders = dict.fromkeys(step.cwd for step in ours if re.search(r"\bbundle exec |\bbin/", step.command))
    return [*(Step("install", INSTALL, "ruby", folder) for folder in folders), *steps]
