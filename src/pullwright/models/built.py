"""Keeps built models, since each has a client with connections of its own."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from pydantic import SecretStr

from pullwright.core.settings import Settings
from pullwright.models.catalog import build_model, choose_models
from pullwright.models.model import Model, ModelName

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel

KEPT = 64
OwnKeys = Mapping[str, SecretStr]  # a person's, by provider


def with_keys(settings: Settings, keys: OwnKeys) -> Settings:
    """Only for choosing and building models: a key in a run's own settings could be lent to its sandbox."""
    return settings.model_copy(update={f"{provider}_api_key": key for provider, key in keys.items()})


class BuiltModels:
    def __init__(self, settings: Settings, ready: Mapping[str, BaseChatModel], only: Model | None = None) -> None:
        """`only` takes the place of whichever the settings name."""
        self._settings, self._ready, self._only = settings, ready, only
        self._built = functools.lru_cache(KEPT)(self._build)

    def get(self, settings: Settings, keys: OwnKeys, asked: str | None) -> Sequence[Model]:
        """The model, then any fallback."""
        if self._only:
            return [self._only]
        names = choose_models(with_keys(settings, keys), asked)
        return [self._built(name, settings.effort, keys.get(name.provider)) for name in names]

    def _build(self, name: ModelName, effort: str | None, key: SecretStr | None) -> Model:
        """Its arguments are all that can differ between runs. The base URL is always the operator's."""
        settings = with_keys(self._settings.model_copy(update={"effort": effort}), {name.provider: key} if key else {})
        return build_model(replace(name, own_key=bool(key)), settings, self._ready)
