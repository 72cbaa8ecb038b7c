"""Logs and traces."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, SecretStr

from pullwright.core.record import Config
from pullwright.core.settings.values import Key, Named


def _is_true(value: Any) -> Any:
    return value.lower() == "true" if isinstance(value, str) else value


_Switch = Annotated[bool, BeforeValidator(_is_true)]


class MonitoringSettings(Config):
    log_format: Literal["text", "json"] = "text"

    # These may be set for every program on a machine, so no value of theirs keeps us from starting.
    otel_endpoint: Annotated[str, Named("OTEL_EXPORTER_OTLP_ENDPOINT")] = ""
    otel_traces_endpoint: Annotated[str, Named("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")] = ""
    otel_headers: Annotated[
        SecretStr | None, Named("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "OTEL_EXPORTER_OTLP_HEADERS")
    ] = None
    otel_protocol: Annotated[str, Named("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")] = (
        "http/protobuf"
    )
    otel_service_name: Annotated[str, Named("OTEL_SERVICE_NAME")] = ""
    otel_exporter: Annotated[str, Named("OTEL_TRACES_EXPORTER")] = "otlp"
    otel_disabled: Annotated[_Switch, Named("OTEL_SDK_DISABLED")] = False

    langsmith_tracing: Annotated[
        _Switch, Named("LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2", "LANGSMITH_TRACING", "LANGCHAIN_TRACING")
    ] = False
    langsmith_tracing_key: Annotated[
        Key | None, Named("LANGSMITH_API_KEY", "LANGCHAIN_API_KEY", "LANGSMITH_API_KEY_PROD")
    ] = None
    langsmith_project: Annotated[str | None, Named("LANGSMITH_PROJECT", "LANGCHAIN_PROJECT")] = None
