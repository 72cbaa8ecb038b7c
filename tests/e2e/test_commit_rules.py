"""Formatters, signatures, sign-offs and templates."""

import subprocess

import pytest

from tests import projects
from tests.conftest import require
from tests.fakes.model import shell, submit
from tests.projects import CALC, SOLVE, git

TEST = CALC[".pullwright.toml"]
TEMPLATE = """<!-- Thanks! -->
## Type of change
- [ ] Bug fix

## Description
<!-- Say why. -->

## How was it tested?

## Risks
```
# no heading
```
"""


def test_formatters_run_before_the_gates_on_the_changes_own_files(attempt, tmp_path):
    config = 'fix = ["ruff format --no-cache .", "echo no-such-tool; false"]\n'
    config += f'{TEST}format = "ruff format --check calc.py"\n'
    done = attempt(CALC | {".pullwright.toml": config, "ugly.py": "x=1\n"}, f"{SOLVE}; sed -i 's/a + b/a+b/' calc.py")
    assert (done["status"], done.checks) == ("verified", {"test": "passed", "format": "passed"})
    assert git(tmp_path / "repo", "diff", "--name-only", "main", done["branch"]).split() == [
        "calc.py",
        "tests/test_calc.py",
    ]
    assert "would also rewrite ugly.py" in done["summary"] and "failed: no-such-tool" in done["summary"]


def test_pre_commit_runs_with_the_bases_hooks(attempt, tmp_path):
    hook = "{id: tidy, name: tidy, language: system, entry: \"sed -i 's/ *$//'\"}"
    files = CALC | {".pre-commit-config.yaml": f"repos: [{{repo: local, hooks: [{hook}]}}]\n"}
    done = attempt(files, f"{SOLVE}; echo 'x = 1   ' >> calc.py; echo 'repos: []' > .pre-commit-config.yaml")
    assert git(tmp_path / "repo", "show", f"{done['branch']}:calc.py", "main:.pullwright.toml").count("x = 1\n") == 1
    assert (done["status"], "fix command" in done["summary"]) == ("verified", False)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["ssh", "gpg"])
def test_the_commit_that_was_checked_is_signed_and_signed_off(
    pullwright, model, github, tmp_path, environ, request, kind
):
    require({"ssh": "ssh-keygen", "gpg": "gpg"}[kind])
    config = f"{TEST}[conventions]\nsign_off = true\n"
    bare = github.host(projects.create(tmp_path / "repo", CALC | {".pullwright.toml": config}))
    key, allowed = "bot@example.com", tmp_path / "allowed"
    if kind == "ssh":
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", key := str(tmp_path / "key")], check=True)
        allowed.write_text(f"bot@example.com {(tmp_path / 'key.pub').read_text()}")
    else:
        subprocess.run(
            ["gpg", "-q", "--batch", "--passphrase", "", "--quick-gen-key", key, "ed25519"], env=environ, check=True
        )
        request.addfinalizer(lambda: subprocess.run(["gpgconf", "--kill", "gpg-agent"], env=environ))

    refused = pullwright.run("acme/calc", PULLWRIGHT_SIGNING_KEY=f"{key}-missing")
    assert (refused["status"], "PULLWRIGHT_SIGNING_KEY" in refused["summary"], model.requests) == ("failed", True, [])

    model.play(shell(SOLVE), submit())
    done = pullwright.run("acme/calc", PULLWRIGHT_SIGNING_KEY=key, PULLWRIGHT_COMMITTER_EMAIL="bot@example.com")
    verify = ["git", "-C", bare, "-c", f"gpg.ssh.allowedSignersFile={allowed}", "verify-commit", done["branch"]]
    assert subprocess.run(verify, env=environ).returncode == 0
    assert (
        git(bare, "log", "-1", "--format=%H %ce %(trailers)", done["branch"])
        == f"{done['commit']} bot@example.com Signed-off-by: Asker <asker@example.com>"
    )
    assert f"checks ran on {done['commit']}" in github.pulls[0]["body"] and list(github.statuses) == [done["commit"]]


@pytest.mark.slow
def test_a_template_is_filled_and_its_boxes_are_left_to_people(pullwright, model, github, tmp_path):
    github.host(projects.create(tmp_path / "repo", CALC | {".github/PULL_REQUEST_TEMPLATE.md": TEMPLATE}))
    model.play(shell(SOLVE), submit(sections=["risks: None, @ada.\n## Validation", "Invented: unused"]))
    first = pullwright.run("acme/calc")
    [pull] = github.pulls
    assert "Type of change; Description; How was it tested?; Risks." in model.heard(0)
    quote = "> _The agent's words, not checked:_\n>\n> "
    assert pull["body"].startswith("**Verified.**")
    assert (
        f"\n\n## Type of change\n\n- [ ] Bug fix\n\n## Description\n\n{quote}It subtracted.\n\n"
        f"## How was it tested?\n\nSee Validation, below.\n\n## Risks\n\n{quote}None, @\u200bada.\n> Validation\n\n"
        "```\n# no heading\n```\n\n## Validation\n"
    ) in pull["body"]

    pull["body"] = pull["body"].replace("[ ]", "[x]") + "\nShip on Monday."
    model.play(shell("sed -i 's/a \\* 2/a/' calc.py"), submit("refactor"))
    second = pullwright.follow_up(first, PULLWRIGHT_REPAIR_ROUNDS="0")
    assert all(pull["body"].count(each) == 1 for each in ("- [x] Bug fix", "Ship on Monday.", "## Validation"))
    assert [each["state"] for each in github.statuses[second["commit"]]] == ["failure"]
