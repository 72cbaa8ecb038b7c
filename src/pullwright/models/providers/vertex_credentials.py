"""Google's chain of credentials, asked at the first call: it can take seconds, and clients refresh in a thread."""

from pathlib import Path
from typing import Any

import google.auth
from google.auth.credentials import Credentials
from google.auth.exceptions import DefaultCredentialsError, RefreshError, TransportError

from pullwright.core.errors import ModelError

SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]
_FIX = "set GOOGLE_APPLICATION_CREDENTIALS to a valid file, or run `gcloud auth application-default login`"


class ChainedCredentials(Credentials):
    def __init__(self, file: Path | None) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._file = file
        self._found: Any = None

    @property
    def quota_project_id(self) -> str | None:
        return getattr(self._found, "quota_project_id", None)

    def refresh(self, request: Any) -> None:
        try:
            found = self._found or self._find()
            found.refresh(request)
        except DefaultCredentialsError as error:
            raise ModelError(f"Google's credentials were not found; {_FIX}") from error
        except RefreshError as error:
            if error.retryable or isinstance(error.__cause__, TransportError):
                raise ConnectionRefusedError(f"Google gave no token: {error}") from None  # so that it is retried
            self._found = None  # so that a new login is read
            raise ModelError(f"Google refused the credentials; {_FIX}") from error
        self._found, self.token, self.expiry = found, found.token, found.expiry

    def _find(self) -> Any:
        if self._file:
            return google.auth.load_credentials_from_file(self._file.expanduser(), SCOPES)[0]  # type: ignore[no-untyped-call]
        return google.auth.default(SCOPES)[0]
