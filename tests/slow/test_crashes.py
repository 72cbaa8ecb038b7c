"""Kills the command at random moments, from its first line of progress to its last."""

import json
import random
import time

import pytest

from tests.fakes.model import say, shell, submit
from tests.projects import FIX, NEW_TEST, branches, git

pytestmark = pytest.mark.slow
STEPS = ["echo once >> count.md", FIX, f"grep -q 'test_add()' tests/*.py || {NEW_TEST}"]


def careful_model(request):
    """It goes by what the conversation shows, and repeats only those interrupted steps that are safe to repeat."""
    text = json.dumps(request.json["messages"])
    if "Submitted." in text:
        return say("It is done.")
    if "count.md" not in text:
        return shell(STEPS[0])
    step = next((n for n in (1, 2) if f"done-{n}" not in text), None)
    return shell(f"{STEPS[step]}; echo done-$(({step}))") if step else submit()


@pytest.mark.parametrize("seed", range(14))
def test_nothing_is_lost_or_doubled(pullwright, model, github, calc, seed):
    bare, chance = github.host(calc), random.Random(seed)
    model.otherwise = careful_model
    process = pullwright.start("run", "add() subtracts", "--repo", "acme/calc")
    thread = process.stderr.readline().split()[1]
    for _ in range(seed + 1):
        process.stderr.readline()
    time.sleep(chance.uniform(0, 0.2))
    process.kill()
    process.wait()

    done = pullwright.follow_up(thread, "continue")

    assert done.code == 0, done.err
    assert [pull["html_url"] for pull in github.pulls] == [done["pull_request"]]
    assert "Unverified" not in github.pulls[0]["body"]
    assert branches(bare) == [done["branch"], "main"]
    assert done["branch"] in ("bug/make-add-add", "bug/update-calc-py-and-2-more-files")  # The kill may take its title.
    assert git(bare, "rev-list", f"main..{done['branch']}") == done["commit"]
    assert git(bare, "diff", "main", done["commit"]).count("+once") <= 1
