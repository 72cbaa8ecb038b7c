import re

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from pullwright.core.evidence import CheckResult, Problem, Verdict, Weakening
from pullwright.core.repo_config import Conventions
from pullwright.core.threads import Candidate, Submission
from pullwright.workflows.markdown import inert
from pullwright.workflows.pull_request import pull_request_body

PIECES = [
    "\n",
    "\n\n",
    " ",
    "    ",
    "## ",
    "Validation",
    "```",
    "````",
    "~~~",
    "`",
    "\\",
    "<!--",
    "<h2>",
    "---",
    "===",
    "- ",
    "> ",
    "1. ",
    "@team",
    "![x](y)",
    "|",
]


def body(text, **verdict):
    candidate = Candidate(commit="c", submission=Submission(summary=text, notes=text), verdict=Verdict(**verdict))
    return pull_request_body([candidate], [], Conventions().sections)


@settings(max_examples=500)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_the_models_words_cannot_imitate_or_hide_our_sections(text):
    weakened = (Weakening(test=text, how="was deleted", old=text),)
    tokens = MarkdownIt().enable("table").parse(body(text, weakened=weakened, problems=(Problem(text=text),)))
    headings = [tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"]
    assert headings == ["Summary", "Validation", "Tests", "Notes"]
    inline = [child for token in tokens for child in [token, *(token.children or ())]]
    assert not {token.type for token in inline} & {"html_block", "html_inline", "image"}
    assert not any(re.search(r"(?<!\w)@team", token.content) for token in inline if token.type == "text")


def test_code_stays_as_it_was_written():
    text = "Use `List<int>`:\n\n```python\n# why\n@cache\ndef f(): ...\n```"
    assert inert(text) == text


def test_a_weakened_test_shows_the_old_the_new_and_the_reason():
    written = body(
        "The task asks for it.", weakened=(Weakening(test="t::a", how="lost assertions", old="OLD", new="NEW"),)
    )
    assert written.splitlines()[0] == "**Unverified:** a test was weakened: t::a lost assertions."
    validation = written.split("## Validation")[1].split("## Tests")[0]
    assert all(part in validation for part in ("OLD", "NEW", "The task asks for it."))


def test_it_fits_githubs_limit():
    checks = tuple(CheckResult(name=str(n), command="x", status="failed", log="y" * 6000) for n in range(50))
    weakened = tuple(Weakening(test="t" * 500, how="was deleted", old="o" * 1500) for _ in range(500))
    assert len(body("<" * 50_000, checks=checks, weakened=weakened, changed_tests=("p" * 300,) * 999)) < 65_536
