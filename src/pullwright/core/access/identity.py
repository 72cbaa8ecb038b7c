"""Who someone is in one forge or channel."""

from typing import Any, Self

from pydantic_core import core_schema


class Identity(str):
    """A service and an id there. Its text, `service:id`, is what people type and what the store keeps."""

    __slots__ = ()

    @classmethod
    def of(cls, service: str, id: str) -> Self:
        return cls(f"{service}:{id}")

    @property
    def service(self) -> str:
        """A forge's or a channel's name."""
        return self.partition(":")[0]

    @property
    def id(self) -> str:
        """A login, or a member's id."""
        return self.partition(":")[2]

    @property
    def short(self) -> str:
        """As it is shown beside a name. Only one service's name may be left out, or two people could look alike."""
        return self.removeprefix("github:")

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: Any) -> core_schema.CoreSchema:
        as_text = core_schema.plain_serializer_function_ser_schema(str, return_schema=core_schema.str_schema())
        return core_schema.no_info_after_validator_function(cls, core_schema.str_schema(), serialization=as_text)


NOBODY = Identity()
TERMINAL, API_TOKEN = Identity("terminal"), Identity("api:token")
OPERATOR = (TERMINAL, API_TOKEN)  # the operator's own ways in
