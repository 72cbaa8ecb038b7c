"""The tests in a PHP file, named as the reports name them."""

import re
from dataclasses import replace

from pullwright.ecosystems.cases import Case, CaseReader

_ASSERTION = r"(?:->|::)(?:assert\w*+|expect\w*+|fail|shouldReceive)\(|\bassert[A-Z]\w*+\(|->(?:to[A-Z]\w*+|throws)\("
_SKIP = r"markTest(?:Skipped|Incomplete)\(|->(?:skip\w*+|todo)\(|#\[Requires|@requires\b|[dD]oesNotPerformAssertions"
_ATTRIBUTE = r"#\[[^\n]{0,500}\]\s{1,200}+"
_METHOD = r"(?:(?:final|public|static) ){0,3}function "
_READER = CaseReader(
    start=rf"(?:{_ATTRIBUTE}){{0,50}}(?P<name>{_METHOD}test\w*+"
    rf"|#\[(?:[\w\\]{{0,100}}\\)?Test\]\s{{1,200}}+(?:{_ATTRIBUTE}){{0,50}}{_METHOD}\w++"
    rf"|(?:/\*\*|\*) @test\b[^{{]{{0,1000}}?{_METHOD}\w++"
    r"|(?<![\w>:$])(?:it|test)\(\s{0,200}+(?P<q>['\"]).{1,300}?(?<!\\)(?P=q))",
    assertion=_ASSERTION,
    skip=_SKIP,
)


def read(path: str, text: str) -> list[Case]:
    return [replace(case, name=_name(case.name)) for case in _READER(path, text)]


def _name(start: str) -> str:
    word, _, title = start.partition("(")
    if word not in ("it", "test"):
        return start.rpartition(" ")[2]
    title = re.sub(r"\\(['\"])", r"\1", title.strip()[1:-1])
    return f"it {title}" if word == "it" else title
