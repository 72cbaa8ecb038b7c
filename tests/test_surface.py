"""What people's programs may rely on. A line may be added to `surface.txt`, and never removed or changed.

`UPDATE_SURFACE=1 scripts/test tests/test_surface.py` adds what is new.
"""

import inspect
import os
from pathlib import Path

import typer
from fastapi.routing import iter_route_contexts

import pullwright
from pullwright.app import open_app
from pullwright.cli.configuration import load_settings
from pullwright.cli.main import app as command_line
from pullwright.core.repository.config import Check, Conventions, RepoConfig
from pullwright.core.settings import variable_names
from pullwright.core.threads.thread import Result
from pullwright.forges.registry import all_settings
from pullwright.service.service import Service
from pullwright.web.app import web_app

SNAPSHOT = Path(__file__).with_name("surface.txt")


def commands(command, path):
    yield f"command {path}"
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield from (f"command {path} argument {position + 1}" for position in range(len(arguments)))
    for each in command.params:
        if each.param_type_name == "option":
            yield from (
                f"command {path} {name}{'' if each.is_flag else ' VALUE'}" for name in each.opts + each.secondary_opts
            )
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{path} {name}")


def python():
    for name in pullwright.__all__:
        yield f"python {name}"
        if inspect.isfunction(exported := getattr(pullwright, name)):
            for position, each in enumerate(inspect.signature(exported).parameters.values()):
                yield f"python {name}({each.name}{'=' if each.kind is each.KEYWORD_ONLY else f' at {position}'})"
        elif not issubclass(exported, Exception):
            members = {*vars(exported), *getattr(exported, "__annotations__", ())}
            yield from (f"python {name}.{each}" for each in members if not each.startswith(("_", "model_")))


def keys(value, path):
    for key, inner in value.items():
        yield f"{path}{key}"
        yield from keys(inner, f"{path}{key}.") if isinstance(inner, dict) else ()


async def test_the_public_surface_only_grows(environ):
    async with open_app(load_settings(environ), environ) as app:
        routes = list(iter_route_contexts(web_app(Service(app.services, app.database, [])).routes))
    present = {
        *commands(typer.main.get_command(command_line), "pullwright"),
        *(f"route {method} {each.path}" for each in routes for method in each.methods or ()),
        *(f"setting {field} {name}" for field in all_settings().model_fields for name in variable_names(field)),
        *(f"repository {name}" for name in RepoConfig.model_fields),
        *(f"repository checks.{name}" for name in Check.model_fields),
        *(f"repository conventions.{name}" for name in Conventions.model_fields),
        *keys(Result(thread="", status="queued").public(), "result "),
        *python(),
    }
    pinned = set(SNAPSHOT.read_text().splitlines())
    assert sorted(pinned - present) == [], "Released programs may use these."
    if os.environ.get("UPDATE_SURFACE"):
        pinned = present
        SNAPSHOT.write_text("".join(f"{each}\n" for each in sorted(pinned)))
    assert sorted(present - pinned) == [], "These are new. Once released, they must stay."
