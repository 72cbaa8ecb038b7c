"""The keys that credentials are encrypted with: TOKEN_ENCRYPTION_KEY, or else a file in the home."""

import contextlib
import os
import tempfile
from pathlib import Path

from cryptography.fernet import Fernet, MultiFernet

from pullwright.core.errors import UsageError
from pullwright.core.settings import Settings


def key_file(settings: Settings) -> Path:
    return settings.home / "encryption.key"


def key_source(settings: Settings) -> str:
    return "TOKEN_ENCRYPTION_KEY" if settings.token_encryption_key else str(key_file(settings))


def keyring(settings: Settings, *, create: bool = False) -> MultiFernet:
    if settings.token_encryption_key:
        return MultiFernet([Fernet(key.get_secret_value()) for key in settings.token_encryption_key])
    path = key_file(settings)
    try:
        if create and not path.exists():
            _create(path)
        return MultiFernet([Fernet(path.read_bytes().strip())])
    except OSError as error:
        raise UsageError(f"{path} cannot be used: {error.strerror}. Restore it, or set TOKEN_ENCRYPTION_KEY.") from None
    except ValueError:
        raise UsageError(f"{path} holds no key. Restore it, or remove it and store the credentials again.") from None


def _create(path: Path) -> None:
    """It appears whole, with mode 0600, and never replaces one that another process has just made."""
    with tempfile.NamedTemporaryFile(dir=path.parent) as draft, contextlib.suppress(FileExistsError):
        draft.write(Fernet.generate_key() + b"\n")
        draft.flush()
        os.fsync(draft.fileno())
        os.link(draft.name, path)
