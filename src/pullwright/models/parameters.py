"""The parameters of a model's calls. One that the model is known to refuse is refused before any call is made."""

from collections.abc import Sequence
from typing import Any

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings
from pullwright.models.model import ModelName


def streaming_options(settings: Settings) -> dict[str, Any]:
    """For the models in `chats/`. A stream that ends before the model has finished is an error."""
    return {"streaming": True, "require_finish_signal": True, "stall_timeout": settings.model_timeout}


def check_effort(name: ModelName, effort: str | None, levels: Sequence[str] | None) -> None:
    """`levels` is None where they are not known, and empty for a model that takes no effort."""
    if effort is None or levels is None or effort in levels:
        return
    if not (usable := [each for each in levels if each != "none"]):  # "none" is no value of our setting.
        raise UsageError(f"{name} takes no effort. Unset PULLWRIGHT_EFFORT.")
    raise UsageError(f"{name} has no effort '{effort}'. Set PULLWRIGHT_EFFORT to one of: {', '.join(usable)}.")


def check_temperature(name: ModelName, temperature: float | None, *, fixed: bool, highest: float = 2) -> None:
    """A model whose temperature is `fixed` takes only the default, 1."""
    if temperature is None:
        return
    if fixed and temperature != 1:
        raise UsageError(f"{name} takes no temperature. Unset PULLWRIGHT_TEMPERATURE.")
    if temperature > highest:
        raise UsageError(f"{name} takes a temperature of at most {highest:g}. Lower PULLWRIGHT_TEMPERATURE.")
