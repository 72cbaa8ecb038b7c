"""The ways in which a change can make a Ruby check pass without meaning anything."""

from collections.abc import Iterator

from pullwright.ecosystems.base import Edit
from pullwright.ecosystems.ruby import rake

_TOOLS = {
    "rspec": (r"\.rspec(?:-local|_parallel)?", ()),
    "rubocop": (r"\.rubocop(?:_todo)?\.yml|\.rubocop", ()),
    "standardrb": (r"\.standard(?:_todo)?\.yml", ()),
    "steep": (r"Steepfile", ()),
    "cucumber": (r"cucumber\.ya?ml", ()),
}
_NARROWS = r"^\s*+(?!#).*(?:--dry-run|--exclude-pattern|--(?:failure|error)-exit-code)"
_STEERS_THE_RUN = (
    r"\.(?:dry_run|failure_exit_code|error_exit_code|exclude_pattern)\s*=[^=]|\.filter_run_excluding\b"
    r"|^\s*+(?:at_exit\b.*)?\bexit!?(?:[ (]++(?:0|true)\b|\s*+$)"
)
_EXITS_ON_LOAD = r"^(?:at_exit\b.*)?\bexit!?(?:[ (]++(?:0|true)\)?)?[\s}]*+$"
_PATCHES_THE_RUNNER = (
    r"\b(?:Minitest::(?:Assertions|Result)|RSpec::(?:Core::Example|Expectations(?:::\w+)?))"
    r"\.(?:prepend|class_eval|module_eval)\b"
)


def disarms(edit: Edit) -> Iterator[str]:
    file = edit.file
    yield from edit.reconfigures(_TOOLS)
    if edit.name in (".rspec", ".rspec-local") and edit.adds(_NARROWS):
        yield "changes the settings of rspec"  # even when a script that we cannot read starts it
    if edit.name in rake.NAMES and file.old:
        names = rake.named_in(edit.reached)
        old, new = ({task.source for task in rake.reached(names, text)} for text in (file.old_text, file.new_text))
        if old - new:
            yield "changes a task that a check runs"
    if not file.path.endswith((".rb", ".rake")) and edit.name not in rake.NAMES:
        return
    if edit.is_old_test and edit.adds(_STEERS_THE_RUN):
        yield "can change which tests run or what they report"
    if edit.is_old_code and edit.adds(_EXITS_ON_LOAD):
        yield "ends the process that loads it"
    if edit.adds(_PATCHES_THE_RUNNER):
        yield "reaches into the test runner"
