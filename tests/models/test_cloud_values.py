"""Other tools set the clouds' variables too, so a value matters only to the model that would use it."""

import pytest

from pullwright.cli.configuration import load_settings
from pullwright.core.errors import UsageError
from pullwright.models.catalog import choose_models


@pytest.mark.parametrize(
    ("model", "variable", "value"),
    [
        ("bedrock:anthropic.claude-x", "ANTHROPIC_BEDROCK_BASE_URL", "http://litellm.invalid:4000/bedrock"),
        ("bedrock:anthropic.claude-x", "AWS_SESSION_TOKEN", "\u201ccurly\u201d"),
        ("vertex:claude-x", "ANTHROPIC_VERTEX_BASE_URL", "gateway.invalid"),
        ("azure:x", "AZURE_OPENAI_ENDPOINT", "http://gateway.invalid"),
        ("azure:x", "AZURE_CLIENT_SECRET", "s\u00e9cret"),
        ("openrouter:a/b", "OPENROUTER_BASE_URL", "http://[gateway"),
    ],
)
def test_a_bad_value_stops_only_its_own_clouds_models(environ, tmp_path, model, variable, value):
    (file := tmp_path / "env").write_text(f"{variable}={value}\n")
    for settings in (load_settings(environ | {variable: value}), load_settings(environ, file)):
        assert choose_models(settings, "ollama:coder")
        with pytest.raises(UsageError, match=f"cannot use the value of .*{variable}"):
            choose_models(settings, model)


def test_an_error_names_the_variable_that_is_set(environ):
    with pytest.raises(UsageError, match=r"^OPENAI_API_BASE: "):
        load_settings(environ | {"OPENAI_API_BASE": "nowhere"})
