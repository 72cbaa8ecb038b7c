"""Where data is kept."""

import re
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, SecretStr

from pullwright.core.record import Config
from pullwright.core.settings.values import Named


def _fernet_keys(value: Any) -> Any:
    keys = value.replace(",", " ").split() if isinstance(value, str) else value
    if not (isinstance(keys, list) and all(re.fullmatch(r"[\w+/-]{43}=", str(key), re.ASCII) for key in keys)):
        raise ValueError("each key is 32 bytes in base64; `openssl rand -base64 32` makes one")
    return keys


class StorageSettings(Config):
    """Storage"""

    home: Path
    """Holds settings, the SQLite database, mirrors and sandboxes. By default `~/.local/share/pullwright`."""
    database_url: SecretStr | None = None
    """`postgresql://…`, with the `postgres` extra, for [many workers](workers.md). By default SQLite in the home."""
    token_encryption_key: Annotated[
        tuple[SecretStr, ...], BeforeValidator(_fernet_keys), Named("TOKEN_ENCRYPTION_KEY")
    ] = ()
    """Fernet keys for stored credentials, newest first; `openssl rand -base64 32` makes one. By default a file in the
    home."""

    _disk: Path | None = None

    @property
    def disk(self) -> Path:
        """Where this process keeps mirrors and sandboxes."""
        return self._disk or self.home

    def on_disk(self, folder: Path) -> Self:
        moved = self.model_copy()
        moved._disk = folder
        return moved
