import pytest

from pullwright.cli.configuration import load_settings
from pullwright.core.errors import UsageError


def test_the_environment_wins_then_the_config_then_the_env_file(tmp_path):
    (tmp_path / ".env").write_text("PULLWRIGHT_MAX_STEPS=1\nPULLWRIGHT_REPAIR_ROUNDS=1\nLLM_MODEL_ID=a:b\nOTHER=x\n")
    (tmp_path / "config.toml").write_text("max_steps = 2\nrepair_rounds = 2\n")
    settings = load_settings({"PULLWRIGHT_HOME": str(tmp_path), "PULLWRIGHT_MAX_STEPS": "3", "PULLWRIGHT_MODEL": ""})
    assert (settings.max_steps, settings.repair_rounds, settings.model) == (3, 2, "a:b")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_env_file_as_people_save_it(tmp_path, encoding):
    text = (
        f'export GITHUB_TOKEN="a$b"\r\nPULLWRIGHT_EGRESS_ALLOW=a.test, b.test # two\r\nPULLWRIGHT_HOME={tmp_path}\r\n'
    )
    (tmp_path / "team.env").write_bytes(text.encode(encoding))
    settings = load_settings({}, tmp_path / "team.env")
    assert (settings.github_token.get_secret_value(), settings.egress_allow) == ("a$b", ("a.test", "b.test"))
    assert settings.home == tmp_path


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("config.toml", "max_step = 3", "config.toml: unknown key 'max_step'; did you mean 'max_steps'"),
        ("config.toml", "max_steps = 0", "config.toml: max_steps: Input should be greater than 0"),
        ("config.toml", "model = ", "not valid TOML"),
        (".env", 'A=1\nGITHUB_TOKEN="hunter2', "line 2"),
        (".env", "GITHUB_TOKEN=“hunter2”", "GITHUB_TOKEN: it holds"),
    ],
)
def test_a_mistake_is_named_without_its_value(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(UsageError, match=message) as raised:
        load_settings({"PULLWRIGHT_HOME": str(tmp_path)})
    assert "hunter2" not in str(raised.value)
