"""Tasks and predictions as SWE-bench has them, and the changes that a reviewer is tried on."""

import json
import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field, model_validator

from pullwright.core.record import Record
from pullwright.core.text.plain import printable
from pullwright.repo.profile.written import parse_repo_config


def _names(value: Any) -> Any:
    """SWE-bench's own files hold each list as JSON inside a string."""
    try:
        value = json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, list | tuple):
        raise ValueError("give a list of test names")
    return value


def _commit(text: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{7,64}", text.strip()):
        raise ValueError("give a commit's hash")
    return text.strip().lower()


def _line(text: str) -> str:
    if not text.strip() or printable(text) != text or "\n" in text.strip():
        raise ValueError("give one line of text")
    return text.strip()


def _config(text: str) -> str:
    parse_repo_config(text.encode(), "config")
    return text


Names = Annotated[tuple[str, ...], BeforeValidator(_names)]
Commit = Annotated[str, AfterValidator(_commit)]
Line = Annotated[str, AfterValidator(_line)]
Patch = Annotated[str, BeforeValidator(lambda value: "" if value is None else value)]


class Named(Record):
    instance_id: Annotated[Line, BeforeValidator(lambda value: str(value) if type(value) is int else value)]


class Instance(Named):
    repo: Line  # as --repo takes it
    base_commit: Commit
    patch: Patch = ""
    config: Annotated[str, AfterValidator(_config)] | None = None  # stands in for .pullwright.toml


class Task(Instance):
    """`patch` is the true fix."""

    problem_statement: str = Field(pattern=r"\S")
    test_patch: Patch = ""
    fail_to_pass: Names = Field(default=(), validation_alias=AliasChoices("FAIL_TO_PASS", "fail_to_pass"))
    pass_to_pass: Names = Field(default=(), validation_alias=AliasChoices("PASS_TO_PASS", "pass_to_pass"))
    exact_names: bool | None = None  # They are as we name tests, so none stands for a test of a like name.
    created_at: Any = ""

    def line(self) -> str:
        tests = {"FAIL_TO_PASS": json.dumps(self.fail_to_pass), "PASS_TO_PASS": json.dumps(self.pass_to_pass)}
        fields = self.model_dump(exclude={"fail_to_pass", "pass_to_pass"}, exclude_none=True)
        unused = {"hints_text": "", "version": "", "environment_setup_commit": self.base_commit}
        return json.dumps(fields | tests | unused) + "\n"


class Prediction(Named):
    model_patch: Patch
    model_name_or_path: str = ""


class Place(Record):
    path: Line
    line: int = Field(ge=1)
    end_line: int | None = None

    @model_validator(mode="after")
    def _in_order(self) -> Self:
        if self.end_line is not None and self.end_line < self.line:
            raise ValueError("end_line is before line")
        return self


class Case(Instance):
    """A change to review, as `patch` or `head_commit`. With no findings, it is a clean one."""

    head_commit: Commit | None = None
    findings: tuple[Place, ...]

    @model_validator(mode="after")
    def _one_change(self) -> Self:
        if bool(self.patch.strip()) == bool(self.head_commit):
            raise ValueError("give the change as either `patch` or `head_commit`")
        return self
