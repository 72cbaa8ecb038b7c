"""Plug-ins, the agent's tools, and sections of its prompt."""

import difflib
import fnmatch
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from pullwright.core.record import Config
from pullwright.core.settings.values import Words, tables

REFERENCE = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")
OUR_TOOLS = (
    "execute ls read_file write_file edit_file glob grep task write_todos fetch_url http_request web_search submit ask "
    "propose_plan ask_advisor load_skill start_dev_server stop_dev_server browser delegate slack_thread_reply "
    "linear_comment answer_review wake_me"
)
ALWAYS_OFFERED = ("read_file", "submit", "report_findings")


def _by_name(value: Any) -> Any:
    references = value.replace(",", " ").split() if isinstance(value, str) else value
    if not isinstance(references, list):
        return value
    named = {re.split(r"[:.]", str(each))[-1]: each for each in references}
    if len(named) < len(set(map(str, references))):
        raise ValueError('two have the same name; give each its own, as in { first = "module:name" }')
    return named


def _references(named: dict[str, str]) -> dict[str, str]:
    for reference in named.values():
        if not REFERENCE.fullmatch(reference):
            raise ValueError(f"write '{reference}' as module:name")
    return named


def _spelt_right(names: tuple[str, ...]) -> tuple[str, ...]:
    """Other names may be a plug-in's or a server's, which are not known yet."""
    for name in set(names) - set(OUR_TOOLS.split()):
        if "*" not in name and (close := difflib.get_close_matches(name.lower(), OUR_TOOLS.split(), 1, 0.85)):
            raise ValueError(f"did you mean '{close[0]}'? If '{name}' is a tool of yours, write it as '{name}*'")
    return names


def _removable(names: tuple[str, ...]) -> tuple[str, ...]:
    if needed := set(names) & set(ALWAYS_OFFERED):
        raise ValueError(f"the agent cannot work without {needed.pop()}")
    return names


References = Annotated[
    dict[str, str], BeforeValidator(_by_name), AfterValidator(_references), Field(default_factory=dict)
]
ToolNames = Annotated[Words, AfterValidator(_spelt_right)]


class PluginReferences(Config):
    sandboxes: References
    tools: References
    middleware: References
    models: References
    checks: References
    channels: References


class CustomizingSettings(Config):
    """Customizing"""

    plugins: Annotated[PluginReferences, BeforeValidator(tables), Field(default_factory=PluginReferences)]
    """[Plug-ins](customizing.md) by kind: a table in `config.toml`, or the same as JSON."""
    disabled_tools: Annotated[ToolNames, AfterValidator(_removable)] = ()
    """Tools to remove."""
    channel_tools: Annotated[dict[str, ToolNames], BeforeValidator(tables), Field(default_factory=dict)]
    """The tools for each channel, likewise as a table."""
    prompt: Annotated[dict[str, str], BeforeValidator(tables), Field(default_factory=dict)]
    """Sections of the system prompt to replace, likewise as a table."""
    default_prompt_path: Path | None = None
    """A file of the team's instructions, for every run's system prompt."""
    skills: Words = ()
    """Folders of skills."""

    def offers(self, tool: str, channel: str) -> bool:
        def among(patterns: tuple[str, ...]) -> bool:
            return any(fnmatch.fnmatchcase(tool, each) for each in patterns)

        return tool in ALWAYS_OFFERED or (
            among(self.channel_tools.get(channel, ("*",))) and not among(self.disabled_tools)
        )
