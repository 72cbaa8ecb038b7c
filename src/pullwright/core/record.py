"""The bases of our value types."""

import difflib
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator


class Record(BaseModel):
    """An immutable value that may be stored. A new field needs a default, so that stored values still load."""

    model_config = ConfigDict(frozen=True, defer_build=True)


class Config(Record):
    """A value that a person writes. A misspelt key is an error, never a silent default."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                close = difflib.get_close_matches(str(key).lower(), cls.model_fields, n=1)
                hint = f"did you mean '{close[0]}'?" if close else f"the keys are {', '.join(cls.model_fields)}"
                raise ValueError(f"unknown key '{key}'; {hint}")
        return data


def first_problem(error: ValidationError) -> tuple[str, str]:
    """The dotted key and the plain message of a validation error. It never repeats the value, which may be secret."""
    problem = error.errors()[0]
    return ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
