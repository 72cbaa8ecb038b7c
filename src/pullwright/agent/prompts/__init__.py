"""Every text that the model reads from us is a template in this folder."""

import jinja2

from pullwright.core.text import as_data

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__name__, "."),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["as_data"] = as_data


def render(name: str, /, **values: object) -> str:
    return _TEMPLATES.get_template(f"{name}.md").render(values).strip()
