"""The scripts around AWS, with a stand-in for `aws`."""

import json
import shutil

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from pullwright.cli.configuration import load_settings
from tests.deploy.files import DEPLOY, output, run

WRITE = DEPLOY / "aws/write-settings"


def test_a_secret_reaches_the_settings_unchanged(tmp_path):
    pem = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
    awkward = "a \"b\" 'c' $HOME ${HOME} `id` # é \\n\nPULLWRIGHT_MAX_RUNS=1\n\\"
    secret = {
        "GITHUB_APP_PRIVATE_KEY": pem.decode(),
        "GITHUB_WEBHOOK_SECRET": awkward,
        "PULLWRIGHT_MAX_RUNS": 7,
        "PULLWRIGHT_REQUIRE_LINKING": True,
        "SERVE_OPTIONS": "--no-worker",
        "config.toml": "repair_rounds = 5\n",
    }
    output(WRITE, tmp_path, "https://agent.example.com", input=json.dumps(secret))
    settings = load_settings({"PULLWRIGHT_HOME": str(tmp_path)}, tmp_path / "env")
    assert settings.github_app_private_key.get_secret_value() == pem.decode().strip()
    assert settings.github_webhook_secret.get_secret_value() == awkward
    assert (settings.max_runs, settings.require_linking, settings.repair_rounds) == (7, True, 5)
    assert settings.dashboard_origin == "https://agent.example.com"
    assert (tmp_path / "environment").read_text() == 'SERVE_OPTIONS="--no-worker"\n'
    assert {each.stat().st_mode & 0o777 for each in tmp_path.iterdir()} == {0o640}

    before = (tmp_path / "env").read_text()
    for wrong in ("KEY=hunter2", '["hunter2"]', '{"hunter2 x": "y"}'):
        done = run(WRITE, tmp_path, "https://agent.example.com", input=wrong)
        assert done.returncode == 1 and done.stderr.startswith("The secret") and "hunter2" not in done.stderr
    assert (tmp_path / "env").read_text() == before


def test_a_rollout_can_replace_a_release_that_is_too_broken_to_back_up(tmp_path):
    files = {
        "etc/default/pullwright": "BUCKET=b SECRET=s DOMAIN=agent.example.com",
        "etc/pullwright/env": "",
        "etc/nginx/conf.d/pullwright.conf": "",
        "var/lib/pullwright/mounted": "",
        "aws": 'if [ "$1" = s3 ]; then tar -czf "$5" deploy; else echo {}; fi',
        "deploy/bin/release": 'echo "${1##*/} $2"',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    shutil.copytree(DEPLOY / "aws", tmp_path / "deploy/aws", ignore=shutil.ignore_patterns("cdk.out"))
    options = {"cwd": tmp_path, "env": {"PATH": f"{tmp_path}:/usr/bin:/bin", "DEPLOY_ROOT": str(tmp_path)}}
    assert run(DEPLOY / "aws/rollout", "fix", "--no-backup", **options).stdout == "fix.tar.gz --no-backup\n"


@pytest.mark.parametrize(
    ("answers", "complaint"),
    [
        (["Pending 0", "throttled", "InProgress 1", "Success 1"], ""),
        (["InProgress 1", "Failed 1"], "ended as Failed"),
        (["Success 0"], "No instance of prod"),
        (["throttled"] * 10, "look up command the-id"),
    ],
)
def test_publishing_ends_as_the_rollout_does(tmp_path, answers, complaint):
    (tmp_path / "answers").write_text("\n".join(answers) + "\n")
    stand_in = """echo "$*" >>calls
    case $2 in
      send-command) echo the-id;;
      list-commands) line=$(head -n 1 answers); sed -i 1d answers; [ "$line" != throttled ] && echo "$line";;
    esac"""
    for name, text in {"aws": stand_in, "sleep": ""}.items():
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o755)
    environment = {"PATH": f"{tmp_path}:/usr/bin:/bin"}
    done = run(DEPLOY / "aws/publish", "prod", "bucket", "dist/7-abc.tar.gz", cwd=tmp_path, env=environment)
    assert done.returncode == bool(complaint) and complaint in done.stderr
    assert not (tmp_path / "answers").read_text()
    upload, command, *_ = (tmp_path / "calls").read_text().splitlines()
    assert upload.endswith("dist/7-abc.tar.gz s3://bucket/releases/7-abc.tar.gz")
    assert "pullwright-prod-rollout --targets Key=tag:pullwright,Values=prod --parameters Release=7-abc" in command
