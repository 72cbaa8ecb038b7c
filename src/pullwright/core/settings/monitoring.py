"""Logs and traces."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, SecretStr

from pullwright.core.record import Config
from pullwright.core.settings.values import Key, Named


def _is_true(value: Any) -> Any:
    return value.lower() == "true" if isinstance(value, str) else value


_Switch = Annotated[bool, BeforeValidator(_is_true)]


class MonitoringSettings(Config):
    """Logs and traces"""

    log_format: Literal["text", "json"] = "text"
    """Of [the log](monitoring.md#logs), and of what `serve` and `worker` print."""

    # These may be set for every program on a machine, so no value of theirs keeps us from starting.
    otel_endpoint: Annotated[str, Named("OTEL_EXPORTER_OTLP_ENDPOINT")] = ""
    """Turns [OpenTelemetry](monitoring.md#opentelemetry) on. `/v1/traces` is added to it."""
    otel_traces_endpoint: Annotated[str, Named("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")] = ""
    """The same, as a whole address."""
    otel_headers: Annotated[
        SecretStr | None, Named("OTEL_EXPORTER_OTLP_TRACES_HEADERS", "OTEL_EXPORTER_OTLP_HEADERS")
    ] = None
    """For the collector, as `name=value,name=value`."""
    otel_protocol: Annotated[str, Named("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")] = (
        "http/protobuf"
    )
    """No other works."""
    otel_service_name: Annotated[str, Named("OTEL_SERVICE_NAME")] = ""
    """By default the one in `OTEL_RESOURCE_ATTRIBUTES`, or else `pullwright`."""
    otel_exporter: Annotated[str, Named("OTEL_TRACES_EXPORTER")] = "otlp"
    """`none` turns OpenTelemetry off."""
    otel_disabled: Annotated[_Switch, Named("OTEL_SDK_DISABLED")] = False
    """So does `true` here."""

    langsmith_tracing: Annotated[
        _Switch, Named("LANGSMITH_TRACING_V2", "LANGCHAIN_TRACING_V2", "LANGSMITH_TRACING", "LANGCHAIN_TRACING")
    ] = False
    """`true` sends [whole conversations](monitoring.md#langsmith), redacted, to `LANGSMITH_ENDPOINT`."""
    langsmith_tracing_key: Annotated[
        Key | None, Named("LANGSMITH_API_KEY", "LANGCHAIN_API_KEY", "LANGSMITH_API_KEY_PROD")
    ] = None
    """The key for those traces."""
    langsmith_project: Annotated[str | None, Named("LANGSMITH_PROJECT", "LANGCHAIN_PROJECT")] = None
    """Their project. By default `default`."""
