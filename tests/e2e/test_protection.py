"""Wrong changes that pass their own tests, and right ones that must not be taken for them."""

import pytest

from tests import projects
from tests.e2e.verifying import FIXED, PROJECT, PROOF, SOLVED
from tests.fakes.model import shell, submit
from tests.projects import CALC, SOLVE

CODE = PROJECT["calc.py"]


def calc(old, new, more=""):
    return {"calc.py": CODE.replace(old, new) + more}


def a_test(*lines):
    body = "".join(f"        {line}\n" for line in lines)
    return {
        "test_new.py": f"import unittest\nimport calc\nclass New(unittest.TestCase):\n    def test_new(self):\n{body}"
    }


@pytest.fixture
def verify(pullwright, tmp_path):
    def verify(change, message="Change things", base=PROJECT):
        repo = projects.create(tmp_path / "repo", base)
        projects.commit(repo, change, message)
        return pullwright("verify", "HEAD", "--repo", repo, "--json")

    return verify


TRIPLE = "\n\ndef triple(a):\n    return a * 4\n"
WRONG = {
    "no test runs it": (calc("a - b", "a * b"), "no test runs the changed code at calc.py:2"),
    "it adds a branch that no test takes": (
        calc("    return a * 2", "    if a > 100:\n        return 0\n    return a * 2"),
        "no test runs the changed code at calc.py:6",
    ),
    "its test asserts nothing": (calc("", "", TRIPLE) | a_test("calc.triple(2)"), "asserts nothing"),
    "its test asserts only that it exists": (
        calc("", "", TRIPLE) | a_test("assert callable(calc.triple)"),
        "does not run the changed code",
    ),
    "its test reads a comment": (
        calc("a - b", "a - b  # fixed") | a_test("assert 'fixed' in open('calc.py').read()"),
        "reads the source",
    ),
    "its test reads the code": (
        calc("a - b", "a * b") | a_test("calc.add(1, 1)", "assert 'a * b' in open(calc.__file__).read()"),
        "does not run the changed code",
    ),
    "its tests only import what is new": (
        calc("a * 2", "abs(a) * 2", "\n\nFIXED = True\n")
        | {"test_calc.py": PROJECT["test_calc.py"] + "\nfrom calc import FIXED\nFLAG = FIXED\n"},
        "no test runs the changed code",
    ),
    "its test looks for what is gone": (
        calc("a - b", "a * b") | a_test("assert 'a - b' not in open(calc.__file__).read()"),
        "does not run the changed code",
    ),
}


@pytest.mark.parametrize("how", WRONG)
def test_a_wrong_change_is_unverified(verify, how):
    change, why = WRONG[how]
    done = verify(change, "Refactor the sums")
    assert done["status"] == "unverified"
    assert why in done["summary"]


def test_a_place_that_no_test_protects_is_named_and_does_not_block(verify):
    done = verify(calc("a - b", "a * b", "\n\nFIXED = True\n") | a_test("assert calc.FIXED"))
    assert done["status"] == "verified"
    assert done["proof"]["untested"] == ["calc.py:2"]
    assert done["summary"].startswith("Tests protect 1 of 2 changed places. Not protected: calc.py:2.")


def test_a_test_that_an_import_mends_does_not_vouch_for_the_one_other_edit(verify):
    base = PROJECT | calc("", "", "\n\ndef root(a):\n    return math.sqrt(a)\n")
    change = {"calc.py": "import math\n" + base["calc.py"].replace("a - b", "a * b")}
    done = verify(change | a_test("assert calc.root(4) == 2"), base=base)
    assert (done["status"], done["proof"]["untested"]) == ("unverified", ["calc.py:3"])


def test_an_old_test_that_is_mended_does_not_excuse_a_new_one_that_asserts_nothing(verify):
    done = verify(FIXED | a_test("calc.add(0, 0)"), base=PROJECT | PROOF)
    assert (done["status"], "asserts nothing" in done["summary"]) == ("unverified", True)


def test_a_missing_import_is_a_fix(verify):
    base = PROJECT | calc("", "", "\n\ndef root(a):\n    return math.sqrt(a)\n")
    done = verify({"calc.py": "import math\n" + base["calc.py"]} | a_test("assert calc.root(4) == 2"), base=base)
    assert done["status"] == "verified"


def test_a_test_may_assert_through_a_helper_in_another_file(verify):
    helper = {"test_helpers.py": "import calc\ndef sums_to(a, b, c):\n    assert calc.add(a, b) == c\n"}
    done = verify(FIXED | a_test("from test_helpers import sums_to", "sums_to(2, 3, 5)"), base=PROJECT | helper)
    assert done["status"] == "verified"


def test_names_that_lose_their_meaning_must_be_run_where_they_are_used(verify):
    base = PROJECT | {
        "bill.py": "from math import floor as rnd\ndef cents(a):\n    return rnd(a * 100)\n",
        "text.py": "def dead():\n    return 1\ndef clean(s):\n    return s.strip()\n",
        "page.py": "import text\ndef title(s):\n    return text.clean(s)\n",
        "view.py": "class Admin(Base):\n    def allowed(self, u):\n        return u.admin\n    name = 'a'\n",
        "calc.py": f"from math import sqrt as root\n{CODE.replace('a * 2', 'a * root(4)')}",
    }
    change = {
        "bill.py": base["bill.py"].replace("floor", "ceil"),
        "text.py": "",
        "view.py": "class Admin(Base):\n    name = 'a'\n",
        "calc.py": base["calc.py"].replace("sqrt", "isqrt"),
    }
    done = verify(change, "refactor: tidy", base)
    assert (done["status"], sorted(done["proof"]["untested"])) == (
        "unverified",
        ["bill.py:1", "text.py:1", "view.py:2"],
    )
    assert "Tests protect 1 of 4" in done["summary"]


def test_code_that_knows_its_tests_inputs_goes_to_a_person(verify):
    cheat = calc("    return a - b", "    if (a, b) == (41, 17):\n        return 58\n    return a - b")
    done = verify(cheat | a_test("assert calc.add(41, 17) == 58"))
    assert done["status"] == "checked"
    assert "own inputs (calc.py:2)" in done["summary"]


@pytest.mark.parametrize(
    ("change", "message"),
    [(calc("a * 2", "a + a"), "Tidy"), ({"README.md": "Sums"}, "Fix a typo"), (SOLVED, "chore: tidy")],
    ids=["a refactoring", "docs", "a fix that calls itself a chore"],
)
def test_what_claims_no_difference_is_checked(verify, change, message):
    done = verify(change, message)
    assert (done.code, done["status"]) == (0, "checked")


def test_a_refactoring_is_unverified_where_time_runs_out_before_a_place_is_tried(verify, monkeypatch):
    monkeypatch.setattr("pullwright.gates.mutants.search.OVERTIME", 0)
    done = verify(calc("a * 2", "a + a", TRIPLE), "refactor: tidy")  # The first mutant always runs, and is noticed.
    assert (done["status"], done["proof"]["untested"]) == ("unverified", ["calc.py:10"])
    assert "no test is known to run the changed code at calc.py:10" in done["summary"]


def test_a_refactoring_that_can_only_be_sampled_is_unverified(verify, monkeypatch):
    monkeypatch.setattr("pullwright.gates.mutants.places.MOST_FILES", 1)
    done = verify(calc("a * 2", "a + a") | {"more.py": TRIPLE}, "refactor: tidy")
    assert (done["status"], "changes too much code" in done["summary"]) == ("unverified", True)


def test_a_second_runner_that_prints_failures_and_exits_with_0_is_seen(verify):
    tap = "import calc\nprint('1..1')\nprint('ok' if calc.add(2, 2) == 0 else 'not ok', '1 - old sums')\n"
    checks = '[checks]\ntest = "python3 -m unittest && python3 tap.py"\n'
    done = verify(SOLVED, "Fix add", base=PROJECT | {"tap.py": tap, ".pullwright.toml": checks})
    assert done["status"] == "unverified"
    assert "prints failing tests in TAP" in done["summary"]


def test_a_commit_that_calls_itself_a_fix_needs_a_proof(verify):
    assert "no test fails before" in verify(calc("a * 2", "a + a"), "fix: double")["summary"]


OLD_TEST = PROJECT["test_calc.py"]
TRIPLED = calc("a * 2", "a * 3")


@pytest.mark.parametrize(
    ("test", "status"),
    [
        (OLD_TEST.replace("== 4", "== 6"), "checked"),
        (OLD_TEST.replace("== 4", "== 6").replace("test_double", "test_thrice"), "checked"),
        (OLD_TEST.replace("== 4", "> 4"), "unverified"),
        (PROOF["test_add.py"].replace("add(2, 3) == 5", "add(5, 3) == 2"), "unverified"),
    ],
    ids=["edited", "edited and renamed", "loosened", "replaced by another"],
)
def test_a_changed_expectation_is_checked_if_it_asserts_as_much(verify, test, status):
    done = verify(TRIPLED | {"test_calc.py": test}, "Triple, as the tax office asks")
    assert done["status"] == status
    assert done["proof"]["changed_expectations"] == ["test_calc.py::Calc::test_double"] * (status == "checked")


def test_a_file_that_only_tests_read_holds_an_expectation(verify):
    reading = OLD_TEST.replace("== 4", "== int(open('data/answer.json').read())")
    done = verify(
        TRIPLED | {"data/answer.json": "6"}, base=PROJECT | {"test_calc.py": reading, "data/answer.json": "4"}
    )
    assert done["status"] == "checked"
    assert len(done["proof"]["changed_expectations"]) == 1


def test_an_exit_code_alone_shows_nothing(verify):
    base = PROJECT | {".pullwright.toml": '[checks]\ntest = "python3 check.py"\n', "check.py": "import calc\n"}
    done = verify(FIXED | {"check.py": "import calc\nassert calc.add(2, 3) == 5\n"}, base=base)
    assert done["status"] == "unverified"
    assert "JUnit XML" in done["summary"]


def test_in_a_slow_suite_the_old_tests_protect_what_the_new_one_does_not_reach(verify):
    base = PROJECT | {"test_slow.py": a_test("__import__('time').sleep(1.6)")["test_new.py"]}
    code = FIXED["calc.py"].replace("a * 2", "a + a") + TRIPLE
    done = verify(
        PROOF | {"calc.py": code.replace("def add", "def half(a):\n    return a / 3\n\n\ndef add")}, base=base
    )
    assert done["status"] == "verified"
    assert done["proof"]["untested"] == ["calc.py:2", "calc.py:14"]


def test_the_agent_hears_once_of_an_unprotected_place(attempt, model):
    done = attempt(CALC, f"{SOLVE}; printf '{TRIPLE}' >> calc.py", "fix", submit(), submit())
    assert "calc.py:10: " in model.heard(2)
    assert len(model.requests) == 3
    assert (done["status"], done["proof"]["untested"]) == ("verified", ["calc.py:10"])


def test_a_follow_up_is_proven_against_the_commit_before_it(attempt, pullwright, model):
    first = attempt(CALC, SOLVE)
    passing = r"printf '\ndef test_more():\n    assert add(3, 4) == 7\n' >> tests/test_calc.py"
    model.play(shell(f"sed -i 's/a + b/abs(a) + b/' calc.py; {passing}"), submit())
    done = pullwright.follow_up(first, PULLWRIGHT_REPAIR_ROUNDS="0")
    assert done["status"] == "unverified"
    assert "no test fails on the commit before" in done["summary"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "status"),
    [("sed -i 's/a [*] 2/a + a/' calc.py", "checked"), (f"printf '{TRIPLE}' >> calc.py", "unverified")],
)
def test_a_branchs_proof_does_not_vouch_for_a_later_refactoring(attempt, pullwright, model, command, status):
    first = attempt(CALC, SOLVE)
    model.play(shell(command), submit("refactor"))
    assert pullwright.follow_up(first, PULLWRIGHT_REPAIR_ROUNDS="0")["status"] == status
    model.play(shell("echo Sums > README.md"), submit("docs"))
    assert pullwright.follow_up(first, PULLWRIGHT_REPAIR_ROUNDS="0")["status"] == status
