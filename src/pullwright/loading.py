"""Loads plug-ins, from installed packages' entry points and from the settings. One that fails stops the start."""

import inspect
import logging
import re
import sys
from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from pullwright.channels.registry import CHANNELS
from pullwright.core.errors import UsageError
from pullwright.core.plugins import Channel, Plugins
from pullwright.core.settings import Settings
from pullwright.core.settings.customizing import OUR_TOOLS, REFERENCE, PluginReferences
from pullwright.core.text.plain import one_line
from pullwright.forges.registry import FORGES

log = logging.getLogger(__name__)


def with_entry_points(settings: Settings) -> Settings:
    """The settings, naming every plug-in. Their own entry outweighs a package's of the same name."""
    installed, named = entry_points(), dict(settings.plugins)
    for kind, given in named.items():
        named[kind] = {each.name: each.value for each in installed.select(group=f"pullwright.{kind}")} | given
    if REFERENCE.fullmatch(kind := settings.sandbox_type or ""):
        named["sandboxes"][kind] = kind
    return settings.model_copy(update={"plugins": PluginReferences.model_construct(**named)})


def load_plugins(settings: Settings) -> Plugins:
    if (folder := settings.home / "plugins").is_dir() and str(folder) not in sys.path:
        sys.path.append(str(folder))
    loaded: dict[str, dict[str, Any]] = {}
    for kind, references in settings.plugins:
        loaded[kind] = {name: _load(kind, name, reference) for name, reference in references.items()}
    plugins = Plugins(**loaded)
    known = [
        *(each.name for each in FORGES),
        *CHANNELS,
        "api",
        "terminal",
        *(each.name for each in plugins.channels.values()),
    ]
    if len(set(known)) < len(known):
        raise UsageError(f"Two channels have the same name, among {', '.join(known)}. Rename the plug-in's.")
    for setting in ("channel_tools", "channel_models"):
        if unknown := set(getattr(settings, setting)) - set(known):
            raise UsageError(f"{setting}: there is no channel '{unknown.pop()}'. Use one of: {', '.join(known)}.")
    return plugins


def _load(kind: str, name: str, reference: str) -> Any:
    try:
        return _CHECKS[kind](name, EntryPoint(name, reference, kind).load())
    except (Exception, SystemExit) as error:
        log.exception("The plug-in %s cannot be loaded", reference)
        cause = str(error) if isinstance(error, UsageError) else f"{type(error).__name__}: {error}"
        missing = isinstance(error, ModuleNotFoundError)
        fix = "Install it beside Pullwright, or put it in PULLWRIGHT_HOME/plugins" if missing else "Mend or remove it"
        raise UsageError(
            f"The plug-in {reference} ({kind}) cannot be loaded: {one_line(cause, 400).rstrip('.')}. {fix}."
        ) from None


def _takes(what: str, *arguments: Any, **named: Any) -> Callable[[str, Any], Any]:
    def check(_: str, function: Any) -> Any:
        try:
            inspect.signature(function).bind(*arguments, **named)
        except TypeError:
            raise UsageError(f"it must be a function that takes {what}") from None
        return function

    return check


def _tool(name: str, given: Any) -> Any:
    from langchain_core.tools import BaseTool, tool
    from langchain_core.utils.function_calling import convert_to_openai_tool

    if not isinstance(given, BaseTool):
        if not (inspect.isroutine(given) and given.__doc__):
            raise UsageError("a tool is a function with a docstring, which tells the model when to use it")
        if bare := [key for key, each in inspect.signature(given).parameters.items() if each.annotation is each.empty]:
            raise UsageError(f"its parameter `{bare[0]}` needs a type")
        given = tool(name)(given)
    ours = [*OUR_TOOLS.split(), *(each.reply_tool.name for each in CHANNELS.values() if each.reply_tool)]
    if not re.fullmatch(r"[A-Za-z_][\w-]{0,63}", given.name, re.ASCII) or given.name in ours:
        raise UsageError(f"the name '{given.name}' is taken, or is not 1 to 64 letters, digits, '_' and '-'")
    convert_to_openai_tool(given)
    return given


def _middleware(_: str, given: Any) -> Any:
    from langchain.agents.middleware import AgentMiddleware

    make = (lambda: given) if isinstance(given, AgentMiddleware) else given
    if not (callable(make) and isinstance(make(), AgentMiddleware)):
        raise UsageError("it must be a LangChain AgentMiddleware, or a class or function that makes one")
    return make


def _model(_: str, given: Any) -> Any:
    from langchain_core.language_models import BaseChatModel

    model = given() if callable(given) and not isinstance(given, BaseChatModel) else given
    if not isinstance(model, BaseChatModel):
        raise UsageError("it must be a LangChain chat model, or a function that makes one")
    return model


def _channel(_: str, given: Any) -> Any:
    if not isinstance(channel := given() if callable(given) else given, Channel):
        raise UsageError("it must be a subclass of pullwright.Channel")
    if not re.fullmatch(r"[a-z][a-z0-9_-]*", getattr(channel, "name", "")):
        raise UsageError("it needs a `name` in lower case, for its route")
    return channel


_CHECKS = {
    "sandboxes": _takes("sandbox_id=None", sandbox_id=None),
    "tools": _tool,
    "middleware": _middleware,
    "models": _model,
    "checks": _takes("a pullwright.Change", None),
    "channels": _channel,
}
