"""Checks a cloud's address and keys, once one of its models is chosen."""

from pydantic import SecretStr, TypeAdapter, ValidationError

from pullwright.core.errors import UsageError
from pullwright.core.record import first_problem
from pullwright.core.settings import Settings, variable_names
from pullwright.core.settings.values import Key, SecureUrl
from pullwright.models.model import ModelName

_KEY: TypeAdapter[SecretStr] = TypeAdapter(Key)
_ADDRESS: TypeAdapter[str] = TypeAdapter(SecureUrl)


def check_values(name: ModelName, settings: Settings, address: str, *keys: str) -> None:
    """`address` and `keys` name fields of the settings."""
    for field in (address, *keys):
        try:
            if value := getattr(settings, field):
                (_ADDRESS if field == address else _KEY).validate_python(value)
        except ValidationError as error:
            variables = " or ".join(variable_names(field))
            raise UsageError(f"{name} cannot use the value of {variables}: {first_problem(error)[1]}") from None
