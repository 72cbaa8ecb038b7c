"""Publishing, through real git and HTTP, to a fake GitHub."""

import re

import pytest

from tests import projects
from tests.conftest import KEY
from tests.fakes.github import TOKEN
from tests.fakes.model import say, shell, submit
from tests.fakes.server import Response
from tests.fakes.trial import passing
from tests.projects import CALC, FIX, SOLVE, branches, git

WORKFLOW = "mkdir -p .github/workflows; echo 'on: push' > .github/workflows/ci.yml"


@pytest.fixture
def bare(github, calc):
    return github.host(calc)


def push_as_a_person(tmp_path, bare, branch, files):
    git(tmp_path, "clone", "-qb", branch, bare, clone := tmp_path / "person")
    commit = projects.commit(clone, files, "By a person")
    git(clone, "push", "-q")
    return commit


def test_a_draft_pull_request_with_our_evidence(pullwright, model, github, bare, tmp_path):
    main = git(bare, "rev-parse", "main")
    claims = "It subtracted.\n\n## Validation\nAll 500 tests pass. Fixes #99\n\nCo-Authored-By: Claude <x@y.z>"
    model.play(
        shell(f"{SOLVE}; env; cat .git/config /proc/*/cmdline"), submit(title="Fixed add() sign", summary=claims)
    )

    done = pullwright.run("ACME/calc", task="ENG-42: fix #7, which is like other/repo#8")

    (pull,) = github.pulls
    assert (done["status"], done["pull_request"]) == ("verified", pull["html_url"])
    assert (pull["title"], pull["draft"], pull["base"]["ref"]) == ("Fix add() sign", True, "main")
    assert pull["head"]["ref"] == "bug/ENG-42-fix-add-sign"
    assert re.findall(r"(?m)^#+ (.*)", pull["body"]) == ["Summary", "Validation", "Tests", "Notes"]
    validation = pull["body"].split("## Validation")[1].split("## Tests")[0]
    for part in (done["commit"], "3 passed", "tests/test_calc.py::test_add"):
        assert part in validation
    assert pull["body"].endswith("Closes #7\n\nRefs other/repo#8\n")
    published = pull["body"] + git(bare, "log", "-1", "--format=full", done["commit"])
    assert not re.search(r"(?i)claude|co-authored|pullwright|fixes #99", published)
    assert git(bare, "rev-parse", "main") == main
    assert not any(TOKEN in request.body.decode() or KEY in request.body.decode() for request in model.requests)
    for file in (tmp_path / "home").rglob("*"):
        assert file.is_symlink() or not file.is_file() or TOKEN.encode() not in file.read_bytes(), file


def test_an_unverified_draft_says_what_is_missing_in_its_first_line(pullwright, model, github, bare):
    model.play(shell(FIX), submit(partial=True))
    done = pullwright.run(f"{github.url}/acme/calc.git", task="Fix #7")
    assert done.code == 1
    assert github.pulls[0]["body"].splitlines()[0] == "**Unverified:** no test fails before the change."
    assert github.pulls[0]["body"].endswith("Refs #7\n")

    model.play(shell(projects.NEW_TEST), submit("test", "Test add()", "Now with a test."))
    assert pullwright.follow_up(done)["status"] == "verified"
    (pull,) = github.pulls
    assert pull["body"].startswith("**Verified.**")
    assert "\n> It subtracted.\n>\n> Now with a test.\n" in pull["body"]
    assert pull["title"] == "Make add() add"


def test_the_repositorys_conventions_and_another_base(pullwright, model, github, calc, tmp_path):
    lint = "jobs:\n  a:\n    steps:\n      - uses: amannn/action-semantic-pull-request@v5\n"
    lint += "        with:\n          types: |\n            fix\n          scopes: |\n            calc\n"
    conventions = '[conventions]\nbranch = "agent/{description}"\ncommit_trailers = ["Team: core"]\n'
    git(calc, "switch", "-c", "release")
    projects.commit(calc, {".github/workflows/t.yml": lint, ".pullwright.toml": CALC[".pullwright.toml"] + conventions})
    git(calc, "switch", "main")
    bare = github.host(calc)
    (tmp_path / "user/.gitconfig").unlink()
    (tmp_path / "home").mkdir()
    (tmp_path / "home/config.toml").write_text('[conventions]\ndraft = false\nbranch = "operator/{description}"\n')
    model.play(shell(SOLVE), submit(scope="calc"))

    done = pullwright.run("acme/calc", "--base", "release")

    (pull,) = github.pulls
    assert (pull["title"], pull["base"]["ref"], pull["draft"]) == ("fix(calc): make add() add", "release", False)
    assert done["branch"] == "agent/make-add-add"
    assert git(bare, "log", "-1", "--format=%ae%n%B", done["commit"]) == (
        "99+asker@users.noreply.127.0.0.1\nfix(calc): make add() add\n\nIt subtracted.\n\nTeam: core"
    )
    assert "one of calc" in model.heard(0)


def test_as_an_app_with_a_token_that_expires_before_the_push(pullwright, model, github, bare):
    def expire(_):
        narrowed.extend(github.tokens.values())
        github.tokens.clear()
        return submit()

    narrowed = []
    model.play(shell(f"{SOLVE}; git fetch origin main"), expire)
    done = pullwright.run("acme/calc", **github.app_environment())
    assert (done["status"], len(github.pulls)) == ("verified", 1)
    assert "exit code 0" in model.heard(1)
    read_only = {"contents": "read", "pull_requests": "read", "metadata": "read"}
    assert narrowed[1:] == [{"repositories": ["calc"]}, {"repositories": ["calc"], "permissions": read_only}]


@pytest.mark.slow
@pytest.mark.parametrize("conflict", [False, True])
def test_a_push_to_our_branch_during_the_run_stays(pullwright, model, github, bare, tmp_path, conflict):
    model.play(shell(SOLVE), submit())
    first = pullwright.run("acme/calc")

    def meanwhile(_):
        calc = git(bare, "show", f"{first['branch']}:calc.py").replace("a * 2", "2 * a") + "\n"
        theirs.append(
            push_as_a_person(tmp_path, bare, first["branch"], {"calc.py": calc} if conflict else {"NEWS": "x"})
        )
        return submit("refactor", "Double by adding")

    theirs = []
    resolve = shell("sed -i '/^<<<<<<<\\|^=======\\|^>>>>>>>\\|2 [*] a/d' calc.py")
    model.play(shell("sed -i 's/a [*] 2/a + a/' calc.py"), meanwhile, resolve, say("Resolved."))
    second = pullwright.follow_up(first)

    assert second["status"] == "checked"
    assert git(bare, "rev-parse", first["branch"], f"{first['branch']}~").split() == [second["commit"], *theirs]
    assert second.err.count("test on the change:") == 2
    assert git(bare, "show", f"{first['branch']}:calc.py").endswith("def double(a):\n    return a + a")
    assert second["commit"] in github.pulls[0]["body"]
    assert len(model.requests) == (4 if conflict else 2)


def test_a_follow_up_starts_from_what_people_pushed(pullwright, model, github, bare, tmp_path):
    model.play(shell(SOLVE), submit())
    first = pullwright.run("acme/calc")
    theirs = push_as_a_person(tmp_path, bare, first["branch"], {"NEWS": "by a person"})
    model.play(shell("cat NEWS; git status --short"), say("I see."))
    assert pullwright.follow_up(first)["status"] == "answered"
    assert model.heard(1) == "by a person\n[exit code 0]"
    assert git(bare, "rev-parse", first["branch"]) == theirs


def test_a_change_to_ci_waits_for_approval(pullwright, model, github, bare):
    model.play(shell(f"{SOLVE}; {WORKFLOW}"), submit())
    waiting = pullwright.run("acme/calc")
    assert (waiting.code, waiting["status"], waiting["branch"]) == (3, "waiting", None)
    assert f"pullwright approve {waiting['thread']}" in waiting["summary"]
    assert (branches(bare), github.pulls) == (["main"], [])
    assert "+on: push" in pullwright("show", waiting["thread"], "--diff").out

    model.play(say("Approved by me."))
    assert pullwright.follow_up(waiting, "Why?")["status"] == "waiting"

    model.play()
    done = pullwright("approve", waiting["thread"], "--json", ANTHROPIC_API_KEY="")
    assert (done.code, done["status"], len(github.pulls), model.requests) == (0, "verified", 1, [])
    assert github.pulls[0]["title"] == "Make add() add"
    assert pullwright("approve", waiting["thread"]).code == 2


def test_the_operator_can_require_approval_for_every_push_to_any_remote(pullwright, model, bare):
    model.play(shell(SOLVE), submit())
    waiting = pullwright.run(bare.as_uri(), PULLWRIGHT_PUSH_APPROVAL="always")
    assert (waiting["status"], branches(bare)) == ("waiting", ["main"])
    assert pullwright("cancel", waiting["thread"]).code == 0
    assert pullwright("approve", waiting["thread"]).code == 2


def test_a_local_branch_starts_no_ci_and_does_not_wait(pullwright, model, calc):
    model.play(shell(f"{SOLVE}; {WORKFLOW}"), submit())
    assert pullwright.run(calc)["status"] == "verified"


@pytest.mark.slow
def test_lost_replies_rate_limits_and_no_drafts(pullwright, model, github, bare):
    seen = set()

    def unreliable(request, proceed):
        key = request.method, request.path
        first = key not in seen
        seen.add(key)
        if first and key == ("GET", "/api/v3/repos/acme/calc/pulls"):
            return Response({"message": "secondary rate limit"}, 403, {"retry-after": 0})
        response = proceed()
        return None if response.status == 201 or request.path.endswith("git-receive-pack") else response

    github.intercept, github.drafts_supported = unreliable, False
    model.play(shell(SOLVE), submit())
    done = pullwright.run("acme/calc")
    assert (done["status"], [pull["html_url"] for pull in github.pulls]) == ("verified", [done["pull_request"]])
    assert branches(bare) == ["bug/make-add-add", "main"]


def test_a_refused_pull_request_is_opened_by_a_follow_up(pullwright, model, github, bare):
    refusal = Response({"message": "upstream-detail"}, 403)
    github.intercept = lambda request, proceed: refusal if request.path.endswith("/pulls") else proceed()
    model.play(shell(SOLVE), submit())
    done = pullwright.run("acme/calc")
    assert (done["status"], done["branch"]) == ("failed", "bug/make-add-add")
    assert "upstream-detail" not in done.out + done.err

    github.intercept = lambda _, proceed: proceed()
    again = pullwright.follow_up(done)
    assert (again["status"], again["commit"], len(github.pulls)) == ("verified", done["commit"], 1)


def test_history_is_fetched_once_for_each_repository(pullwright, model, github, bare):
    pullwright.run("acme/calc")
    assert any(b"want " in request.body for request in github.requests)
    github.requests.clear()
    assert pullwright.run("Acme/Calc")["status"] == "answered"
    assert not any(b"want " in request.body for request in github.requests)


def test_doctor(pullwright, model, github):
    model.otherwise = passing
    healthy = pullwright("doctor")
    assert healthy.code == 0
    for line in (r"ok +git ", r"ok +sandbox ", r"ok +model +anthropic:", r"ok +GitHub .* asker"):
        assert re.search(line, healthy.out)
    assert "the App acme-agent" in pullwright("doctor", **github.app_environment()).out

    model.otherwise = Response({}, 401)
    ill = pullwright("doctor", GITHUB_TOKEN="expired", PATH="/absent")
    assert ill.code == 1
    for fix in ("apt-get install git", "apt-get install bubblewrap", "check ANTHROPIC_API_KEY", "Set GITHUB_TOKEN"):
        assert fix in ill.out


@pytest.mark.slow
def test_a_push_that_lands_just_before_an_outage_is_recognised_later(pullwright, model, github, bare):
    def outage(request, proceed):
        if len(branches(bare)) == 1:
            response = proceed()
        return response if len(branches(bare)) == 1 else Response(status=503)

    github.intercept = outage
    model.play(shell(SOLVE), submit())
    failed = pullwright.run("acme/calc")
    assert failed["status"] == "failed"

    github.intercept = lambda _, proceed: proceed()
    done = pullwright.follow_up(failed)
    assert (done["status"], len(github.pulls), branches(bare)) == ("verified", 1, ["bug/make-add-add", "main"])
    assert git(bare, "rev-list", "main..bug/make-add-add") == done["commit"]


@pytest.mark.slow
def test_a_pull_request_that_people_have_taken_up(pullwright, model, github, bare):
    model.play(shell(SOLVE), submit())
    first = pullwright.run("acme/calc")
    (pull,) = github.pulls
    pull |= {"draft": False, "body": f"Ship on Monday.\r\n\r\n{pull['body']}"}

    model.play(shell(r"printf 'def triple(a):\n    return a * 4\n' >> calc.py"), submit("feature", "Add triple"))
    assert pullwright.follow_up(first)["status"] == "unverified"
    assert pull["body"].startswith("**Unverified:** the latest commit changes code and no test.")
    assert (pull["draft"], pull["body"].count("## Validation"), pull["body"].endswith("Ship on Monday.")) == (
        True,
        1,
        True,
    )

    pull["state"] = "closed"
    model.play(shell("echo Notes > NOTES.md"), submit("docs", "Add notes"))
    again = pullwright.follow_up(first)
    assert (again["pull_request"], "closed without being merged" in model.heard(0)) == (
        github.pulls[1]["html_url"],
        True,
    )
    assert git(bare, "diff", "--name-only", "main", again["branch"]) == "NOTES.md"
