"""Checks a webhook's signature."""

import hmac

from pydantic import SecretStr


def signed(secret: SecretStr | None, message: bytes, signature: str, prefix: str = "") -> bool:
    if not (secret and secret.get_secret_value()):
        return False
    expected = prefix + hmac.new(secret.get_secret_value().encode(), message, "sha256").hexdigest()
    return hmac.compare_digest(expected.encode(), signature.encode(errors="replace"))
