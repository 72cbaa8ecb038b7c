"""Every text that the model reads from us is a template in this folder."""

from collections.abc import Callable, Mapping

import jinja2

from pullwright.core.text.plain import as_data

SECTIONS = (
    "role",
    "how_to_work",
    "what_happens_then",
    "subagent",
    "review",
    "reviewer",
    "sandbox",
    "team",
    "repository",
)
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__, "."),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["as_data"] = as_data


def load(*names: str) -> None:
    """Compile them ahead of their first use."""
    for name in names:
        _TEMPLATES.get_template(f"{name}.md")


def render(name: str, /, **values: object) -> str:
    return _TEMPLATES.get_template(f"{name}.md").render(values).strip()


def system_prompt(own: Mapping[str, str], /, **values: object) -> str:
    """The operator's sections take the place of ours of the same name. The rest follow."""

    def section(name: str, caller: Callable[[], str]) -> str:
        return f"{own.get(name, caller()).strip()}\n\n".lstrip()

    added = [text.strip() for name, text in own.items() if name not in SECTIONS]
    return "\n\n".join([render("system", section=section, **values), *added]).strip()
