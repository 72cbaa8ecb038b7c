"""Runs of one thing, so long that a pattern which backtracks over them would never end within the time limit."""

import pytest
from langchain_core.messages import AIMessage, ToolMessage

from pullwright.agent.middleware.loops import repeats
from pullwright.channels.mentions import Mentions
from pullwright.channels.slack.text import spoken_in_slack
from pullwright.core.repository.change import Change, ChangedFile, Version
from pullwright.core.repository.config import Check, Conventions
from pullwright.core.repository.files import Files
from pullwright.core.text.side_effects import prose
from pullwright.ecosystems import of_source
from pullwright.ecosystems.native.makefile import rules_behind
from pullwright.gates.checks.commands import executed, runs_tests
from pullwright.gates.proof.sides import Sides, cases_in
from pullwright.repo.conventions import naming
from pullwright.repo.environments import setup_inputs

MANY = 300_000


def files(name, text):
    return Files(frozenset([name]), {name: text.encode()})


def test_a_persons_and_the_models_words():
    assert Mentions(["@a"]).in_text("repo:a" + "-" * MANY + " @a", spoken_in_slack).repositories == ["a"]
    assert prose("a" + "\n" * MANY + "b\nCo-authored-by: c").endswith("b")
    assert naming.references("a" + "-" * (MANY // 3) + " #1", "h/a/b", Conventions(), closes=True) == ["Closes #1"]
    assert repeats([AIMessage(""), ToolMessage("1" * MANY, tool_call_id="1")] * 2) == 2


@pytest.mark.parametrize("filler", ["#[" * 100, "#[a]" * 100, "mod a {}\n#[cfg(test)]\n" * 50_000], ids=len)
def test_a_rust_file(filler):
    tests = "#[cfg(test)]\n#[allow(unused)]\nmod tests {\n#[cfg(test)]\n    fn a() {}\n}\n"
    old, new = (
        Version("a.rs", "100644", "", f"#[cfg(test)]\n{filler}\nfn a() {{}}\n{end}".encode()) for end in ("", tests)
    )
    sides = Sides(Change("a", "b", (file := ChangedFile(old, new),), None), {}, files("a", ""))
    assert [each.path for each in sides.tests] == [file.path]
    assert len(sides.code) == 0


def test_a_rust_file_whose_modules_never_close():
    assert of_source("a.rs").halves(b"#[cfg(test)]\nmod a {\n" * 50_000)[1] == b""


def test_a_test_file():
    assert len(cases_in("a.js", "it('a', () => { expect(a) " + "/* " * MANY)[0].assertions) == 1
    assert len(cases_in("a.js", "it('a', () => {" + "expect(a);" * 50_000)[0].assertions) == 50_000


def test_a_repositorys_commands():
    makefile = "test:\n" + "\t\n" * MANY + "\tpython run.py\n"
    assert executed(Check(run="make test"), files("Makefile", makefile)) == {"run.py"}
    assert rules_behind(f"make {'SRC' * MANY}", f"{'SRC' * MANY}: a") == [f"{'SRC' * MANY}: a"]
    assert runs_tests("a" * MANY, Check(run="jest"))
    modules = files(".gitmodules", "\n" * MANY + "a\n\tpath = b\n")
    assert setup_inputs.inputs("a" * MANY, modules, ["b", "c"]) == ["b"]
