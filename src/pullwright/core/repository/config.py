"""The schema of `.pullwright.toml`."""

import json
import re
import string
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, field_validator, model_validator

from pullwright.core.record import Config, Record
from pullwright.core.text.plain import one_line
from pullwright.core.verdicts.reviews import ReviewRules

FILE_NAME = ".pullwright.toml"

Kind = Literal["fix", "hotfix", "feature", "refactor", "docs", "test", "chore"]
Section = Literal["Summary", "Validation", "Tests", "Notes"]


def switch(value: Any) -> Any:
    """`on` and `off`, in the ways that people write them."""
    word = str(value).lower() if isinstance(value, str | bool) else value
    return "on" if word in ("true", "yes", "1", "always") else "off" if word in ("false", "no", "0", "never") else word


Planning = Annotated[Literal["off", "auto", "on"], BeforeValidator(switch)]

_STORED = ConfigDict(ser_json_inf_nan="constants")  # `timeout = inf` must load again.


class Check(Config):
    model_config = _STORED

    run: str = ""
    cwd: str = "."
    paths: tuple[str, ...] = ()
    timeout: float = Field(default=900.0, gt=0)
    junit: str | None = None  # the report that it writes: a path or a pattern, from `cwd`
    ci_only: bool = False  # It cannot run in a sandbox, and is left to the forge's CI.
    proxy: bool = True  # False takes away the variables that lead to the sandbox's proxy, and with them the network.

    @model_validator(mode="before")
    @classmethod
    def _from_command(cls, data: Any) -> Any:
        if isinstance(data, str):
            return {"run": data}
        if not isinstance(data, dict | cls):
            raise ValueError('a check is a command in quotes, or a table such as { run = "npm test" }')
        return data

    @model_validator(mode="after")
    def _not_empty(self) -> "Check":
        if not (self.run.strip() or self.ci_only):
            raise ValueError("the command is empty; give it as `run`")
        if re.match("[\\w./-]+\u00a0", self.run):
            raise ValueError("the command holds a no-break space, which a shell takes for a letter; type it again")
        return self

    @field_validator("cwd")
    @classmethod
    def _inside_the_repository(cls, cwd: str) -> str:
        path = PurePosixPath(cwd)
        if path.is_absolute() or ".." in path.parts:
            raise ValueError("it must be a folder inside the repository")
        return str(path)


class Service(Config):
    """A program that the tests need, such as a database."""

    model_config = _STORED

    start: str = Field(pattern=r"\S")  # It may stay in the foreground.
    ready: str = "true"  # tried until it succeeds
    timeout: float = Field(default=30.0, gt=0)


class Conventions(Config):
    """How branches, commits and pull requests are named. The operator sets them; a repository may override them."""

    branch: str = "{prefix}/{ticket}-{description}"
    branch_prefixes: dict[Kind, str] = Field(default_factory=dict)
    subject_length: int = Field(default=50, ge=20, le=200)
    semantic_titles: bool | None = None  # None: when the repository's files demand them
    types: tuple[str, ...] = ()
    scopes: tuple[str, ...] = ()
    sections: tuple[Section, ...] = ("Summary", "Validation", "Tests", "Notes")
    closes_keyword: str = Field(default="Closes", pattern=r"^[A-Za-z ]+$")
    refs_keyword: str = Field(default="Refs", pattern=r"^[A-Za-z ]+$")
    commit_trailers: tuple[str, ...] = ()
    sign_off: bool = False
    draft: bool = True

    @field_validator("branch")
    @classmethod
    def _known_placeholders(cls, template: str) -> str:
        names = {name for _, name, _, _ in string.Formatter().parse(template) if name is not None}
        plain = re.fullmatch(r"(?:[\w/-]|\{\w+\})+", template, re.ASCII)
        if not plain or "description" not in names or names - {"prefix", "ticket", "description"}:
            raise ValueError("use {description}, and optionally {prefix}, {ticket}, letters, digits, '-' and '/'")
        return template

    @field_validator("branch_prefixes")
    @classmethod
    def _plain_prefixes(cls, prefixes: dict[Kind, str]) -> dict[Kind, str]:
        if not all(re.fullmatch(r"[\w/-]+", prefix, re.ASCII) for prefix in prefixes.values()):
            raise ValueError("a prefix may hold letters, digits, '-' and '/'")
        return prefixes

    @field_validator("sections")
    @classmethod
    def _keeps_the_evidence(cls, sections: tuple[Section, ...]) -> tuple[Section, ...]:
        if "Validation" not in sections:
            raise ValueError("Validation cannot be left out")
        return sections


class RepoConfig(Config):
    """What is None is detected from the repository's files."""

    setup: str | None = None
    setup_inputs: tuple[str, ...] = ()  # what it reads, beyond what can be told from its command
    checks: dict[str, Check] | None = None
    fix: tuple[str, ...] | None = None
    env: dict[str, str] = Field(default_factory=dict)
    services: dict[str, Service] = Field(default_factory=dict)
    tools: dict[str, str] = Field(default_factory=dict)  # versions by toolchain, as in node = "22" or python = ">=3.12"
    conventions: Conventions = Conventions()
    plan: Planning | None = None  # None: as the operator has set it
    plan_issue: bool | None = None
    review: ReviewRules = ReviewRules()

    @field_validator("fix", mode="before")
    @classmethod
    def _one_or_several(cls, fix: Any) -> Any:
        return [fix] * bool(fix) if isinstance(fix, str) else list(fix.values()) if isinstance(fix, dict) else fix

    @field_validator("env", mode="before")
    @classmethod
    def _variables(cls, env: Any) -> Any:
        for name, value in env.items() if isinstance(env, dict) else ():
            if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or "\0" in str(value):
                raise ValueError(f"'{name}' cannot be a variable: its name takes letters, digits and '_'")
            env = env | {name: str(value).lower() if isinstance(value, bool | int | float) else value}
        return env

    @field_validator("tools", mode="before")
    @classmethod
    def _versions_as_text(cls, tools: Any) -> Any:
        for name, version in tools.items() if isinstance(tools, dict) else ():
            if isinstance(version, float):
                raise ValueError(
                    f"put the version of {one_line(name, 60)} in quotes, since 3.10 without them is the number 3.1"
                )
            tools = tools | {name: str(version) if type(version) is int else version}
        return tools

    @field_validator("checks")
    @classmethod
    def _setup_is_no_check(cls, checks: dict[str, Check] | None) -> dict[str, Check] | None:
        if checks and "setup" in checks:
            raise ValueError("`setup` is under [checks], which makes it a check; move it to the top of the file")
        return checks


class Configuration(Record):
    """One way to set a repository up and check it, and where we have it from."""

    source: str  # follows the word "from", as in ".github/workflows/ci.yml, job test". Empty if nothing was detected.
    config: RepoConfig
    notes: tuple[str, ...] = ()  # whole sentences: what was left out, and why
    formatters: tuple[str, ...] = ()  # detected, for when `fix` is not given
    lenient_setup: str = ""  # the same set-up, going on past a part that fails, where it has several
    by_model: bool = False
    left_to_ci: tuple[str, ...] = ()  # the commands of the suites that we found and do not run


def as_toml(config: RepoConfig) -> str:
    """What it says of set-up and checks, as a file to commit."""

    def value(given: object) -> str:
        if isinstance(given, dict):
            return "{ " + ", ".join(f"{key} = {value(each)}" for key, each in given.items()) + " }"
        return json.dumps(given, ensure_ascii=False)  # For strings, numbers and lists of them, JSON is TOML.

    def section(title: str, entries: Mapping[str, object]) -> str:
        keys = {name: name if re.fullmatch(r"[\w-]+", name, re.ASCII) else value(name) for name in entries}
        return "\n".join([*[f"[{title}]"] * bool(title), *(f"{keys[name]} = {value(entries[name])}" for name in keys)])

    top = {"setup": config.setup or "", **({"setup_inputs": config.setup_inputs} if config.setup_inputs else {})}
    checks = {
        name: check.run if check == Check(run=check.run) else check.model_dump(exclude_defaults=True)
        for name, check in (config.checks or {}).items()
    }
    services = {name: each.model_dump(exclude_defaults=True) for name, each in config.services.items()}
    tables: dict[str, Mapping[str, object]] = {
        "checks": checks,
        "env": config.env,
        "services": services,
        "tools": config.tools,
    }
    return "\n\n".join([section("", top), *(section(title, each) for title, each in tables.items() if each)]) + "\n"
