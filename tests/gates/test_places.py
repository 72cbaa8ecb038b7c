"""How a change is divided into places, and how each is broken."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pullwright.ecosystems import grammar_of
from pullwright.ecosystems.syntax import Source
from pullwright.gates.mutants.assessing import assess
from pullwright.gates.mutants.mutations import Way, applied
from pullwright.gates.mutants.places import MOST_FILES, MOST_PLACES, sample
from tests.gates.changes import edited

_C = 'int f(int a) {\n  if (a > 2 && ok(a)) {\n    say("big");\n  }\n  return a + 7;\n}\n'
_JS = 'function f(a) {\n  if (a > 2 && ok(a)) {\n    say("big")\n  }\n  return a + 7\n}\n'
SOURCES = {
    "a.py": 'def f(a):\n    if a > 2 and ok(a):\n        say("big")\n\n    return a + 7\n',
    "a.js": _JS,
    "a.ts": _JS.replace("(a) {", "(a: number): number {", 1),
    "a.tsx": _JS,
    "a.go": 'func f(a int) int {\n\tif a > 2 && ok(a) {\n\t\tsay("big")\n\t}\n\treturn a + 7\n}\n',
    "a.rs": 'fn f(a: u8) -> u8 {\n    if a > 2 && ok(a) {\n        say("big");\n    }\n    a + 7\n}\n',
    "A.java": f"class A {{ {_C}}}\n",
    "A.cs": f"class A {{ {_C}}}\n",
    "a.kt": _JS.replace("function f(a)", "fun f(a: Int): Int"),
    "a.rb": 'def f(a)\n  if a > 2 && ok(a)\n    say("big")\n  end\n  return a + 7\nend\n',
    "a.php": '<?php function f($a) {\n  if ($a > 2 && ok($a)) {\n    say("big");\n  }\n  return $a + 7;\n}\n',
    "a.c": _C,
    "a.cpp": _C,
}


def places(path, old, new, *, proven=True):
    return sample([edited(path, old, new)], proven=proven).places


@pytest.mark.parametrize("path", SOURCES)
def test_each_block_of_a_new_function_is_a_place(path):
    assert [each.lines for each in places(path, None, SOURCES[path])] == [(2, 5), (3,)]


@pytest.mark.parametrize("path", SOURCES)
def test_every_language_is_broken_in_every_way(path):
    ways = {mutant.way for place in places(path, None, SOURCES[path]) for mutant in place.mutants}
    assert ways == set(Way) - {Way.UNDO, Way.DROP_ITEM}


@pytest.mark.parametrize("path", SOURCES)
def test_each_mutant_parses_and_differs(path):
    content = SOURCES[path].encode()
    for mutant in (mutant for place in places(path, None, SOURCES[path]) for mutant in place.mutants):
        assert (broken := applied(content, [mutant])) != content
        assert not Source(grammar_of(path), broken).root.has_error, broken


@pytest.mark.parametrize("path", [*SOURCES, "a.lua"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_undoing_a_small_edit_gives_the_base_and_decides(path, ending):
    old = SOURCES.get(path, SOURCES["a.rb"]).replace("\n", ending).replace("big", "größer")
    (place,) = places(path, old, new := old.replace("a + 7", "a - 7"), proven=False)
    assert place.lines == (5,)
    assert applied(new.encode(), [place.undo]) == old.encode()
    assert assess(place, {place.undo: False}, strict=True) == "unprotected"


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (
            "a.py",
            'def f():\n    """Old."""\n    return 1\n',
            'import os\ndef f() -> int:\n    """New."""\n    return 1  # one\n',
        ),
        ("a.js", "f('a', 1000)\n", 'f(\n  "a",\n  1_000,\n);\n'),
        ("a.js", "const f = x => x + 1\n", "const f = (x) => (x + 1)\n"),
        ("a.py", "def f(a, b=3):\n    return a\n", "def f(a: int, b: int = 3) -> int:\n    return a\n"),
        ("a.ts", "type A = 1\n", "type A = 2\n"),
        (
            "a.rs",
            "fn f() {}\n",
            "fn f() {}\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn t() {\n        g(1);\n    }\n}\n",
        ),
    ],
    ids=["comments, imports and hints", "layout", "brackets", "hints of parameters", "types", "a file's own tests"],
)
def test_what_does_nothing_is_no_place(path, old, new):
    assert places(path, old, new) == []


def test_indentation_counts_where_it_changes_what_runs():
    old = "def f(a):\n    if a:\n        g()\n        h()\n"
    assert [each.lines for each in places("a.py", old, old.replace("        h", "    h"))] == [(4,)]


def test_neighbouring_small_edits_are_apart():
    old = "def f(a):\n    b = a + 1\n    return b * 2\n"
    assert [each.lines for each in places("a.py", old, old.replace("+", "-").replace("2", "3"))] == [(2,), (3,)]


def test_neighbouring_statements_that_are_each_rewritten_are_apart():
    old, new = (f"def f(a):\n    fee = {fee}\n    tax = {tax}\n" for fee, tax in (("5", "2"), ("a * 3", "a * a")))
    assert [each.lines for each in places("a.py", old, new)] == [(2,), (3,)]


def test_a_refactoring_may_delete_a_function_but_not_a_guard():
    old = "def f(a):\n    if a < 0:\n        raise ValueError\n    return a\n\n\ndef unused():\n    return 1\n"
    assert [each.lines for each in places("a.py", old, "def f(a):\n    return a\n", proven=False)] == [(2,)]


@pytest.mark.parametrize(
    ("path", "old", "lost", "put", "way"),
    [
        ("a.py", "def f(a):\n    allow(a)\n    g(a)\n", "    allow(a)\n", "", Way.CRASH),
        ("a.py", "def f(a):\n    g(a)\n    close(a)\n\n\nB = 1\n", "    close(a)\n", "", Way.CRASH),
        ("a.py", "@private\ndef f(a):\n    g(a)\n", "@private\n", "", Way.CRASH),
        ("a.py", "def f(a, b):\n    g(a)\n", "a, b", "b, a", Way.CRASH),
        ("a.go", "func f() {\n\tm.Lock()\n\tdefer m.Unlock()\n}\n", "\tdefer m.Unlock()\n", "", Way.CRASH),
        ("a.js", "app.use(auth)\nfunction f() {\n  g()\n}\n", "app.use(auth)\n", "", Way.UNDO),
        ("a.py", "BAD = [\n    a,\n    b,\n]\n", "    b,\n", "", Way.UNDO),
        ("a.py", "HASH = sha256\n", "sha256", "md5", Way.UNDO),
        ("a.py", "def f(a):\n    return isinstance(a, str)\n", "str", "(str, Path)", Way.UNDO),
        ("a.rs", "struct A;\n", ";\n", ";\nunsafe impl Send for A {}\n", Way.UNDO),
        ("a.rs", "struct A;\n", ";\n", ";\nunsafe impl Send for A {}\nunsafe impl Sync for A {}\n", Way.UNDO),
        ("a.rs", "#[derive(Debug)]\nstruct A;\n", "Debug", "Debug, Clone", Way.UNDO),
        ("a.py", "class A(B):\n    pass\n", "B", "Mixin, B", Way.UNDO),
        ("a.py", "class A(B):\n    secret = True\n    name = n\n", "    secret = True\n", "", Way.UNDO),
        ("a.py", "class A(B):\n    allowed = [C]\n    name = n\n", "    allowed = [C]\n", "", Way.UNDO),
        ("a.py", "if not K:\n    raise E\nA = B\n", "if not K:\n    raise E\n", "", Way.UNDO),
        ("a.rs", "struct A {\n    #[serde(skip)]\n    a: B,\n}\n", "    #[serde(skip)]\n", "", Way.UNDO),
        ("a.py", "A = {\n    500: b,\n    GUEST: deny,\n}\n", "    GUEST: deny,\n", "", Way.UNDO),
        ("a.py", "@dataclass\nclass A:\n    b: int\n    c: int\n", "    b: int\n", "", Way.UNDO),
        ("a.py", "@dataclass\nclass A:\n    b: int\n", "    b", "    z: int\n    b", Way.UNDO),
        ("a.c", "#define MOST 10\n", "10", "99", Way.UNDO),
        ("a.js", "const T = require('./c').t * 1000\n", "*", "/", Way.UNDO),
    ],
)
def test_an_edit_that_leaves_nothing_new_to_break_is_still_a_place(path, old, lost, put, way):
    (place,) = places(path, old, new := old.replace(lost, put), proven=False)
    assert place.mutants[0].way == way
    assert assess(place, dict.fromkeys(place.mutants, False), strict=True) == "unprotected"
    assert [each.optional for each in places(path, old, new)] == [False]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "def f(a):\n    return a[1:]\n", "def f(a):\n    return a[:1]\n"),
        ("a.py", "def f(a):\n    return [b for b in a]\n", "def f(a):\n    return {b for b in a}\n"),
        ("a.go", "func f(a S) S {\n\treturn a[1:]\n}\n", "func f(a S) S {\n\treturn a[:1]\n}\n"),
    ],
)
def test_punctuation_counts_where_it_changes_a_value(path, old, new):
    assert [each.lines for each in places(path, old, new, proven=False)] == [(2,)]


@pytest.mark.parametrize("proven", [False, True])
def test_a_dropped_call_is_not_taken_for_moved_code_of_the_same_shape(proven):
    old = "def f(u):\n    allow(u)\n    g(u)\n\n\ndef h(a):\n    return k(a)\n"
    found = places("a.py", old, old.replace("    allow(u)\n", "").replace("k(a)", "m(a)"), proven=proven)
    assert [(each.lines, each.optional) for each in found] == [((2,), False), ((6,), False)]


def test_a_declaration_with_nothing_to_break_is_undone_apart_from_its_neighbour():
    first, _ = places("a.py", "ROUND = floor\nN = 2\n", new := "ROUND = ceil\nTWO = 2\n", proven=False)
    assert (applied(new.encode(), [first.undo]), first.undo_decides) == (b"ROUND = floor\nTWO = 2\n", True)


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("a.py", "class A:\n    b = c\n", "class A:\n    n: int\n    b = c\n"),
        ("a.py", "class A:\n    b = c\n", 'T = TypeVar("T")\n\n\n@final\nclass A(Generic[T]):\n    b = c\n'),
        ("a.py", "A = b\n", "A = b\n\n\nclass C(TypedDict):\n    d: int\n"),
        ("a.py", "@cache\ndef f():\n    g()\n\n\nclass A(B):\n    c = d\n\n\nE = 1\n", "E = 1\n"),
        ("a.rs", "pub struct A;\n", "#[allow(dead_code)]\npub(crate) struct A;\n"),
        ("a.rs", "#[derive(Debug)]\nstruct A;\nstruct B;\n", "struct B;\n"),
        ("a.rs", "#[cfg(unix)]\nuse a::b;\nstruct B;\n", "struct B;\n"),
        ("a.go", "type T struct{}\n", "type T struct{}\n\nvar _ I = (*T)(nil)\n"),
        ("a.py", "try:\n    import a\nexcept ImportError:\n    import b as a\nC = 1\n", "import a\nC = 1\n"),
        ("a.h", "int f();\n", "#pragma once\nint f();\n"),
        ("A.java", "class A {}\n", "@Deprecated\nclass A {}\n"),
    ],
)
def test_hints_and_dead_definitions_need_no_test(path, old, new):
    assert places(path, old, new, proven=False) == []


def test_a_rename_that_leaves_the_old_name_in_use_drops_an_assignment():
    old = "function f(a) {\n  a = raw(a)\n\n  g(a)\n\n  return h(a)\n}\n"
    partly = old.replace("a = raw", "const b = raw").replace("g(a)", "g(b)")
    first, _ = places("a.js", old, partly, proven=False)
    assert b"const b = raw(a)\n  a = raw(a)\n" in applied(partly.encode(), [first.undo])
    assert not places("a.js", old, partly.replace("h(a)", "h(b)"), proven=False)[0].undo


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("q = a // 6\n    r = a % 6", "q, r = divmod(a, 6)"),
        ("q = sorted(q)", "q.sort()"),
        ("t = q\n    q = r\n    r = t", "q, r = r, q"),
    ],
)
def test_a_variable_that_is_set_in_another_way_is_not_dropped(old, new):
    old, new = (f"def f(a, q, r):\n    {each}\n    return q, r\n" for each in (old, new))
    assert not any(each.undo_decides for each in places("a.py", old, new, proven=False))


@pytest.mark.parametrize(("guard", "decides"), [("order.open", True), ("order.admin", False)])
def test_a_guard_has_moved_only_if_it_asks_the_same(guard, decides):
    old = "function f(user) {\n  if (!user.admin) return null\n  return user.key\n}\n"
    old += "function g(order) {\n  return order.n\n}\n"
    new = old.replace("  if (!user.admin) return null\n", "").replace(
        "  return o", f"  if (!{guard}) return null\n  return o"
    )
    assert any(each.undo_decides for each in places("a.js", old, new, proven=False)) == decides


@pytest.mark.parametrize(
    ("path", "old"),
    [("a.py", "def f(list):\n    x = list[0]\n"), ("a.kt", '@Suppress("x") fun f(a: Int) = g(a + 0)\n')],
)
def test_code_that_reads_like_a_hint_is_a_place(path, old):
    assert len(places(path, old, old.replace("0", "1"), proven=False)) == 1


def test_code_that_is_put_where_only_a_type_checker_looks_is_a_place():
    assert places("a.py", "allow(u)\n", "if TYPE_CHECKING:\n    allow(u)\n", proven=False)[-1].lines == (2,)


def test_a_result_that_is_no_longer_kept_is_a_dropped_assignment():
    old = "def f(n):\n    n = clamp(n)\n    return n\n"
    assert places("a.py", old, old.replace("n = ", ""), proven=False)[0].undo_decides


def test_a_refactoring_may_name_an_argument():
    old = "def f(a):\n    return round(a, 2)\n"
    assert [each.undo for each in places("a.py", old, old.replace("2", "ndigits=2"), proven=False)] == [None]


def test_files_with_no_place_take_no_room_in_a_sample():
    files = [edited(f"m{n}.py", "import a\nB = 1\n", f"import b\nB = {1 + (n == 7)}\n") for n in range(300)]
    chosen = sample(files, proven=False)
    assert ([each.path for each in chosen.places], chosen.left_out) == (["m7.py"], 0)


def test_only_more_places_than_fit_make_a_sample():
    sizes = [15, *[1] * 39]
    uneven = [edited(f"m{n}.py", "", SOURCES["a.py"] * size) for n, size in enumerate(sizes)]
    deleted = [edited(f"dead{n}.py", SOURCES["a.py"], None) for n in range(150)]
    chosen = sample([*uneven, *deleted], proven=False)
    assert (len(chosen.places), chosen.left_out) == (2 * sum(sizes), 0)


def test_an_attribute_needs_only_its_function_to_run():
    old = "fn f() {\n    g();\n}\n"
    (place,) = places("a.rs", old, f"#[track_caller]\n{old}", proven=False)
    assert [each.way for each in place.mutants] == [Way.CRASH]


def test_an_operand_that_is_left_out_still_uses_its_variables_where_the_compiler_insists():
    old = "func f(a int) bool {\n\t_, ok := m[a]\n\tif ok {\n\t\tg()\n\t}\n\treturn a > 2\n}\n"
    (place,) = places("a.go", old, new := old.replace("a > 2", "a > 2 || ok"))
    dropping = [applied(new.encode(), [each]) for each in place.mutants if each.way == Way.DROP_OPERAND]
    assert b"return (false && (ok)) || a > 2\n" in b"".join(dropping)


def test_edits_that_lie_far_apart_are_places_of_their_own():
    old = "A = 1\n" + "".join(f"a{n} = b\n" for n in range(12_000)) + "Z = 1\n"
    assert [each.lines for each in places("a.py", old, old.replace("= 1", "= 2"))] == [(1,), (12_002,)]


def test_code_that_was_only_moved_has_no_new_logic():
    guard = "    if a < 0:\n        return 5\n"
    old, new = f"def f(a):\n{guard}    g(a)\n    h(a)\n    i(a)\n", f"def f(a):\n    g(a)\n    h(a)\n    i(a)\n{guard}"
    assert [each.new for each in places("a.py", old, new, proven=False)] == [(), ()]


def test_one_noticed_mutant_protects_a_fix_but_not_a_refactoring():
    (place,) = places("a.py", "def f(a):\n    return g(a)\n", "def f(a):\n    return a > 5 or h(a)\n", proven=False)
    noticed = dict.fromkeys(place.mutants, False) | {place.new[0]: True}
    assert assess(place, noticed, strict=False) == "protected"
    assert assess(place, noticed, strict=True) == "unprotected"


def test_a_mutant_that_does_not_build_shows_nothing():
    (place, _) = places("a.c", None, _C)
    assert assess(place, dict.fromkeys(place.mutants), strict=False) == "unbreakable"


def test_a_change_of_5000_files_is_sampled():
    files = [edited(f"m{n}.py", "", SOURCES["a.py"] * 3) for n in range(5000)]
    chosen = sample(files, proven=True)
    assert len(chosen.places) == MOST_PLACES
    assert len({each.path for each in chosen.places}) == MOST_FILES
    assert chosen.left_out == 5000


@settings(max_examples=150)
@given(st.sampled_from(sorted(SOURCES)), st.data(), st.booleans())
def test_any_edit_gives_places_inside_the_file(path, data, proven):
    old = SOURCES[path]
    start, end = sorted(data.draw(st.tuples(*[st.integers(0, len(old))] * 2)))
    new = old[:start] + data.draw(st.text('ab1 \n\r{}()"#é\0=+;', max_size=12)) + old[end:]
    for place in places(path, *data.draw(st.permutations([old, new])), proven=proven):
        assert 1 <= place.lines[0] <= max(old.count("\n"), new.count("\n")) + 1
        assert all(0 <= each.start <= each.end for each in place.mutants)
