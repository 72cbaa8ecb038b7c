"""`pullwright review` and `pullwright review-style`."""

import pytest

from tests.fakes.model import say
from tests.projects import commit, git
from tests.review.scripts import BAD, CONFIG, FAILS, claim, finish, regress


def test_only_a_command_that_fails_on_the_head_alone_reproduces(pullwright, model, calc):
    regress(calc, {"fresh.py": "def half(a):\n    return a // 2\n"})
    test = "from calc import add\n\n\ndef test_add():\n    assert add(2, 3) == 5\n"
    commands = {
        "reproduced": {"command": "python -m pytest -q test_it.py", "test_path": "./test_it.py", "test": test},
        "passes": {"command": "python -c 'import calc; assert calc.add(2, 3) == -1'"},
        "fails_on_base": {"command": "python -c 'import calc; assert calc.double(2) == 5'"},
        "new_code": {"command": "python -c 'import fresh; assert fresh.half(1) == 0.5'"},
        "inconclusive search": {"command": "grep -q 'a + b' calc.py"},
        "untried": {},
    }
    model.play(finish(claim(line=0)), finish(*(claim(name, **each) for name, each in commands.items())))

    done = pullwright("review", "--repo", calc, "--json")

    assert (done.code, done["status"], done.checks, done["posted"]) == (1, "reviewed", {"test": "passed"}, False)
    assert [each["trial"]["shown"] for each in done["findings"]] == [name.split()[0] for name in commands]
    assert [each["title"] for each in done["findings"] if each["reproduced"]] == ["reproduced"]
    assert git(calc, "status", "--porcelain") == "" and done["commit"] == git(calc, "rev-parse", "HEAD")
    assert "+    return a // 2" in pullwright("show", done["thread"], "--diff").out
    shown = pullwright("show", done["thread"]).out
    assert (
        "Reviewed: 6 findings, 1 reproduced" in shown and "Not reproduced: its command fails on the base too" in shown
    )


@pytest.mark.slow
def test_a_hang_a_flake_and_a_missing_program_do_not_reproduce(pullwright, model, calc):
    regress(calc)
    commands = [f"{FAILS} || sleep 60", f"[ -e ran ] || {{ touch ran; {FAILS}; }}", "no-such-program"]
    commands.append(f"[ ! -e ran ] || sleep 60; touch ran; {FAILS}")
    model.play(finish(*(claim(each, command=each) for each in commands)))
    found = pullwright("review", "--repo", calc, "--json", PULLWRIGHT_REVIEW_TIMEOUT="5")["findings"]
    assert [(each["reproduced"], each["trial"]["why"].partition("; install")[0]) for each in found] == [
        (False, "on the head, its command timed out after 5 s; it passes on the base"),
        (False, "its command passed in one of two runs on the head"),
        (False, "on the head, `no-such-program` is not installed"),
        (False, "on the head, its command failed once, and then timed out after 5 s; it passes on the base"),
    ]


def test_a_huge_pull_request_is_read_in_parts(pullwright, model, github, hosted, calc):
    commit(
        calc, {".gitattributes": "*.out linguist-generated\n", ".pullwright.toml": f'{CONFIG}[review]\nignore = ["x"]'}
    )
    git(calc, "push", "-q", hosted, "main")
    lines = "".join(f"VALUE_{n} = {n}\n" for n in range(25))
    skipped = {"uv.lock": lines, "d/a.out": lines, "x/a.py": lines, "a.png": b"\0\1", "giant.py": lines * 20}
    regress(calc, {"calc.py": BAD.replace("* 2", "* 3"), **{f"m{n}.py": lines for n in range(3)}, **skipped})
    number = github.propose(calc)
    model.otherwise = finish()
    limits = {"PULLWRIGHT_REVIEW_PARTS": "2", "PULLWRIGHT_REVIEW_PART_SIZE": "1000"}

    done = pullwright("review", f"{github.url}/acme/calc/pull/{number}/files", "--post", "--json", **limits)

    [body] = github.our_reviews()
    assert (done.code, len(model.requests), done["posted"]) == (1, 2, True) and "part 2 of 2" in model.heard()
    assert set(done["not_read"]) == {*skipped, "m1.py", "m2.py"} and "the check test fails" in body
    assert "2 files (m1.py, m2.py)" in body and "as generated: d/a.out" not in body and "as generated: uv.lock" in body

    model.play()
    done = pullwright("review", f"acme/calc#{number}", "--post", "--json", **limits)
    assert ["+++ b/m1.py" in model.heard(0), "+++ b/m2.py" in model.heard(1), done["not_read"]] == [True, True, {}]


def test_a_style_is_drafted_stored_and_used_and_nothing_is_posted_unasked(pullwright, model, github, hosted, calc):
    regress(calc)
    number, file = github.propose(calc), calc.parent / "style.md"
    git(calc, "remote", "add", "origin", f"{github.url}/acme/calc.git")
    assert "a draft needs 5" in pullwright("review-style", "--repo", calc, "--draft").err
    for index, (login, association) in enumerate([("ada", "MEMBER")] * 5 + [("troll", "NONE"), ("x[bot]", "MEMBER")]):
        github.comment_inline(number, f"{login} says {index}", login)
        github.inline[-1][1]["author_association"] = association
    model.play(say("- Ask for tests."))
    file.write_text(pullwright("review-style", "--repo", calc, "--draft").out)
    assert model.heard().count("ada says") == 5 and "troll" not in model.heard() and "[bot]" not in model.heard()
    assert pullwright("review-style", "--repo", calc).out == ""
    assert pullwright("review-style", "--repo", "acme/calc", "--set", file).code == 0

    model.play(say("Looks fine."), finish(claim(severity="low")))
    done = pullwright("review", number, "--repo", calc)
    assert (done.code, github.reviews) == (0, []) and "Ask for tests." in model.heard(0)
    assert "Reviewed: no finding" in done.out and "Not posted to" in done.out and "below the set severity" in done.out

    pullwright("review-style", "--repo", calc, "--clear")
    assert "no stored review style" in pullwright("review-style", "--repo", "acme/calc").err


@pytest.mark.slow
def test_a_model_that_hands_nothing_in_fails_the_review(pullwright, model, calc):
    regress(calc)
    done = pullwright("review", "--repo", calc, "--json")
    assert (done.code, done["status"]) == (1, "failed") and "without calling finish_review" in done["summary"]


@pytest.mark.slow
def test_a_rebase_is_no_news_and_a_fork_needs_a_sandbox(pullwright, model, github, hosted, calc):
    regress(calc)
    number = github.propose(calc, "stranger/calc")
    review = "review", f"acme/calc#{number}", "--post", "--json"
    assert "unconfined" in pullwright(*review, SANDBOX_TYPE="local")["summary"]
    model.play(finish(claim(command=FAILS)))
    pullwright(*review)
    git(calc, "switch", "-q", "main")
    commit(calc, {"calc.py": (calc / "calc.py").read_text() + "LATER = 1\n"})
    git(calc, "push", "-q", hosted, "main")
    git(calc, "rebase", "-q", "main", "work")
    github.push(number, calc)
    done = pullwright(*review)
    assert (done.code, done["findings"], len(done["still_open"]), len(model.requests)) == (1, [], 1, 1)


def test_wrong_usage_names_the_fix(pullwright, model, github, hosted, calc):
    for arguments, message in {
        (): "main has no commit that main lacks",
        ("nope",): "has no branch 'nope'",
        ("--base", "nope"): "has no base branch 'nope'",
        ("--post",): "Only a pull request's review can be posted",
        ("7",): "Name the pull request as owner/name#7",
        ("7", "--base", "main"): "Leave out --base",
        ("acme/calc#7",): "--repo names another",
        (f"{github.url}/acme/calc/issues/7",): "not a pull request's",
        ("https://elsewhere.test/acme/calc/pull/7",): "Set GITHUB_SERVER_URL",
        ("7", "--repo", "acme/calc"): "has no pull request #7",
    }.items():
        done = pullwright("review", "--repo", calc, *arguments)
        assert done.code == 2 and message in done.err, arguments
    assert model.requests == []
