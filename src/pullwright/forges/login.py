"""How people sign in with a forge, by OAuth, and what we then ask it with their token."""

from abc import ABC, abstractmethod

from pullwright.core.access.people import Account, Grant, Permission
from pullwright.core.threads.thread import ForgeId

CALLBACK = "/dashboard/api/auth/callback"
RENEW_BEFORE = 300  # seconds before a token expires


class Login(ABC):
    """A call with a token that no longer works raises `ApiError`, with the status 401."""

    configured: bool
    needs: str  # the settings that turn it on, for a message

    @abstractmethod
    def authorize_url(self, callback: str, state: str, challenge: str) -> str:
        """`challenge` is for PKCE, by the method S256."""

    @abstractmethod
    async def exchange(self, **proof: str) -> Grant | None:
        """None if the code or the refresh token is spent. It is never repeated, since either works once."""

    @abstractmethod
    async def login_of(self, token: str) -> str:
        """In lower case."""

    @abstractmethod
    async def account(self, token: str) -> Account:
        """An address in it can make someone an admin, so it must hold only those that the forge has verified."""

    @abstractmethod
    async def is_member(self, token: str, organization: str) -> bool: ...

    @abstractmethod
    async def permission(self, token: str, name: str) -> tuple[Permission, ForgeId | None]:
        """Theirs on the repository that has this name now, and that repository's id."""
