"""Writes the tables of docs/configuration.md from the settings. Run it with .venv/bin/python."""

import ast
import inspect
import itertools
import typing
from pathlib import Path

from pullwright.core.settings import Settings, variable_names
from pullwright.forges.registry import all_settings

PAGE = Path(__file__).parents[1] / "docs/configuration.md"
MARK = "<!-- The rest is written by scripts/reference.py. -->"


def meanings(section):
    body = ast.parse(inspect.getsource(section)).body[0].body
    for node, following in itertools.pairwise([*body, None]):
        if isinstance(node, ast.AnnAssign) and not node.target.id.startswith("_"):
            assert isinstance(following, ast.Expr), f"{node.target.id} needs a docstring"
            yield node.target.id, " ".join(following.value.value.split())


def default(field):
    value = field.default
    if isinstance(value, tuple):
        value = ",".join(value)
    if isinstance(value, int | float):
        value = str(value).lower()
    return f"`{value}`" if isinstance(value, str) and value else ""


def choices(annotation):
    if typing.get_origin(annotation) is typing.Literal:
        return list(typing.get_args(annotation))
    return [each for inner in typing.get_args(annotation) for each in choices(inner)]


def page():
    lines = [PAGE.read_text().partition(MARK)[0] + MARK]
    for section in (*Settings.__bases__, *all_settings().__bases__):
        lines += ["", f"## {section.__doc__}", "", "| Variable | Default | Meaning |", "|---|---|---|"]
        for name, meaning in meanings(section):
            field = section.model_fields[name]
            names = " or ".join(f"`{each}`" for each in variable_names(name)) if name != "conventions" else "None"
            if values := choices(field.annotation):
                meaning += f" One of {', '.join(f'`{each}`' for each in values)}."
            lines.append(f"| {names} | {default(field)} | {meaning} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
