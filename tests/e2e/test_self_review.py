import pytest

from tests.fakes.model import call, error, say, shell, submit
from tests.projects import SOLVE, git

FIX_ALONE = "sed -i 's/a - b/a + b/' calc.py"


def report(*problems, severity="major"):
    findings = [
        {"severity": severity, "place": "calc.py:2", "problem": each, "evidence": "I ran it."} for each in problems
    ]
    return call("report_findings", findings=findings)


@pytest.fixture(autouse=True)
def _on(environ):
    environ["PULLWRIGHT_SELF_REVIEW"] = "on"


def test_findings_go_back_for_a_bounded_number_of_rounds(pullwright, model, github, hosted):
    model.play(
        shell(SOLVE + "\necho private-thought"),
        submit(summary="It handles strings too."),
        shell("python -c 'import calc; print(calc.add(40, 2))'; echo '# reviewer' >> calc.py"),
        report("There is no docstring for @grace."),
        shell("echo '# mended' >> calc.py"),
        submit(),
        report("It is still wrong."),
    )
    done = pullwright.run("acme/calc", PULLWRIGHT_REVIEW_MODEL="anthropic:claude-opus-5-5")
    briefing = model.conversation(2)
    for part in ("add() subtracts", "+    return a + b", "It handles strings too.", "test_add"):
        assert part in briefing
    assert "private-thought" not in briefing
    assert model.requests[2].json["model"] == "claude-opus-5-5"
    assert model.heard(3).startswith("42")
    assert "no docstring" in model.heard(4)
    assert not {"submit", "ask", "task"} & model.tools()

    assert (done["status"], len(model.requests), done["usage"]["input_tokens"]) == ("verified", 7, 7000)
    published = git(hosted, "show", f"{done['branch']}:calc.py")
    assert ("# mended" in published, "# reviewer" in published) == (True, False)
    assert (
        "has 1 open finding. Before that, it sent 1 finding back.\n- calc.py:2: It is still" in github.pulls[0]["body"]
    )
    assert "It is still wrong." in done["summary"]


def test_it_cannot_turn_unverified_into_verified(pullwright, model, calc):
    model.play(shell(FIX_ALONE), submit(), report("Call it a chore."), submit("chore"), report())
    done = pullwright.run(calc, PULLWRIGHT_REPAIR_ROUNDS="0")
    assert (done["status"], done["proof"]["fails_before"]) == ("unverified", False)


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        (error(401), "the key was refused"),
        (say("Fine."), "without a report"),
        (report("Nit.", severity="minor"), "no open"),
    ],
)
def test_only_a_major_finding_holds_the_change_up(pullwright, model, calc, reply, shown):
    model.play(shell(SOLVE), submit(), reply)
    done = pullwright("run", "add() subtracts", "--repo", calc)
    assert (done.code, len(model.requests)) == (0, 3)
    assert shown in done.out


@pytest.mark.slow
def test_nor_can_a_new_label_after_no_submission_or_across_a_spent_budget(pullwright, model, calc):
    model.play(shell(FIX_ALONE), say("Done."), report("Call it a chore."), submit("chore"), report())
    done = pullwright.run(calc, PULLWRIGHT_REPAIR_ROUNDS="0")
    assert done["status"] == "unverified"

    budget = {"PULLWRIGHT_BUDGET_USD": str(done["usage"]["cost_usd"] / 5 * 3.5), "PULLWRIGHT_REPAIR_ROUNDS": "1"}
    model.play(shell(FIX_ALONE), submit(), submit("chore"), shell("echo reading"), submit("chore"), report())
    done = pullwright.run(calc, **budget)
    assert done["status"] == "waiting"
    assert pullwright("approve", done["thread"], "--json", **budget)["status"] == "unverified"
    assert "reading" in model.heard()  # The review went on, and was not paid for again.
