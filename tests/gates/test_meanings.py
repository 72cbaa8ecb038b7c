"""Edits that change what a name means in code which they leave alone."""

import pytest

from pullwright.ecosystems import grammar_of
from pullwright.ecosystems.syntax import Source
from pullwright.gates.mutants.meanings import Meanings
from pullwright.gates.mutants.mutations import applied
from tests.gates.changes import edited

PY = "def f(a):\n    return rnd(a)\n"
JS = "function f(a) {\n  return rnd(a)\n}\n"
RUST = "fn f(a: u8) -> u8 {\n    rnd(a)\n}\n"
GO = "func f() int {\n\treturn rand.Int()\n}\n"
JAVA = "class A {\n  int f() {\n    return Date.now();\n  }\n}\n"
OVERRIDE = "    def allowed(self, u):\n        return u.admin\n"


def broken(*files, others=None):
    """Each file that a mutant changes, as it is then."""
    others = {path: text.encode() for path, text in (others or {}).items()}
    contents = others | {each.path: each.new.content for each in files if each.new}
    mutants = [mutant for place in Meanings(files).places(others) for mutant in place.mutants]
    found = {each.path: applied(contents[each.path], [each]) for each in mutants}
    assert not any(Source(grammar_of(path), content).root.has_error for path, content in found.items())
    return {path: content.decode() for path, content in found.items()}


@pytest.mark.parametrize(
    ("path", "old", "new", "code"),
    [
        ("a.py", "from math import floor as rnd", "from math import ceil as rnd", PY),
        ("a.py", "from a import (\n    b,\n    rnd,\n)", "from c import (\n    b,\n    rnd,\n)", PY),
        ("a.py", "from a import b, rnd", "from a import b", PY),
        ("a.py", "from a import rnd", "if TYPE_CHECKING:\n    from a import rnd", PY),
        ("a.py", "from a import *", "from b import *", PY),
        ("a.py", "", "from a import rnd", PY),
        ("a.py", "def rnd(a):\n    return a", "", PY),
        ("a.py", "from a import B", "from c import B", f"class A(B):\n{OVERRIDE}"),
        ("a.ts", "import { b, floor as rnd } from './m'", "import { b, ceil as rnd } from './m'", JS),
        ("a.js", "import rnd from 'a'", "import rnd from 'b'", JS),
        ("a.js", "import './polyfill'", "", JS),
        ("a.js", "const { b, rnd } = require('a')", "const { b, rnd } = require('c')", JS),
        ("a.js", "const rnd = a => a", "", JS),
        ("a.rs", "use a::{b, floor::rnd};", "use a::{b, ceil::rnd};", RUST),
        (
            "a.js",
            "import rnd from 'a'",
            "import rnd from 'b'",
            "function f(a) {\n  switch (a) {\n    case rnd: g()\n  }\n}",
        ),
        ("a.rs", "use a::*;", "use b::*;", RUST),
        ("a.go", 'import (\n\t"crypto/rand"\n\t"os"\n)', 'import (\n\t"math/rand"\n\t"os"\n)', GO),
        ("A.java", "import java.util.Date;", "import java.sql.Date;", JAVA),
        ("A.cs", "using A.B;", "using A.C;", JAVA),
        ("a.rb", "require 'a'", "require 'b'", "def f(a)\n  rnd(a)\nend\n"),
        ("a.c", '#include "a.h"', '#include "b.h"', "int f(int a) {\n  return rnd(a);\n}\n"),
    ],
)
def test_tests_must_run_the_code_that_uses_it(path, old, new, code):
    assert grammar_of(path).crash in broken(edited(path, f"{old}\n{code}", f"{new}\n{code}"))[path]


@pytest.mark.parametrize(
    ("path", "old", "new", "code"),
    [
        ("a.py", "import os\nfrom a import b, rnd", "from a import rnd", PY),
        ("a.py", "from .a import rnd", "from pkg.a import rnd", PY),
        ("a.py", "from os import a", "", PY),
        ("a.py", "import rnd", "", "def f(a):\n    return a.rnd(rnd=1)\n"),
        ("a.py", "from typing import B", "from abc import B", "def f(a: B):\n    return a\n"),
        ("a.py", "from a import B", "if TYPE_CHECKING:\n    from a import B", "def f(a: B):\n    return a\n"),
        ("a.py", "def dead():\n    return 1", "", PY),
        ("a.js", "const { rnd } = require('./a')", "import { rnd } from './a.js'", JS),
        ("a.js", "const rnd = require('fs')", "const rnd = require('node:fs')", JS),
        ("a.py", "include = a.get('x')", "include = a.get('y')", PY),
        ("a.js", "import { rnd } from 'a'", "import { b, rnd } from 'a'", JS),
        ("a.rs", "use a::b;\nuse a::rnd;", "use a::{b, rnd};", RUST),
        ("a.go", 'import "math/rand"', 'import (\n\t"math/rand"\n\t"os"\n)', GO),
    ],
)
def test_what_alters_no_use_is_no_place(path, old, new, code):
    assert broken(edited(path, f"{old}\n{code}", f"{new}\n{code}")) == {}


def test_only_the_functions_that_use_it_throw():
    code = f"{PY}def g():\n    return 1\ndef h():\n    return rnd(2)\n"
    (text,) = broken(edited("a.py", f"from a import rnd\n{code}", code)).values()
    assert text == code.replace("    return rnd", "    raise SystemError()\n    return rnd")


def test_a_function_may_move_but_not_leave_a_user_behind():
    rnd, user = "def rnd(a):\n    return a\n", f"from maths import rnd\n{PY}"
    moved = edited("maths.py", rnd, ""), edited("numbers.py", None, rnd)
    others = {"follows.py": user.replace("maths", "numbers"), "left.py": user, "own.py": f"import maths\n{rnd}{PY}"}
    assert list(broken(*moved, edited("follows.py", user, others["follows.py"]), others=others)) == ["left.py"]
    assert list(broken(edited("maths.py", rnd, None), others=others)) == ["left.py"]


@pytest.mark.parametrize(
    ("opening", "method", "restored"),
    [
        ("class A(B):", OVERRIDE, True),
        ("class A(B):", OVERRIDE.replace("u.admin", "super().allowed(u) and u.admin"), True),
        ("class A:", OVERRIDE, False),
        ("class A(B):", OVERRIDE.replace("allowed", "_allowed"), False),
    ],
)
def test_tests_must_have_run_an_override_that_is_deleted(opening, method, restored):
    found = broken(edited("a.py", f"{opening}\n{method}    n = 1\n", f"{opening}\n    n = 1\n"))
    assert ("def allowed(self, u):\n        raise SystemError()" in found.get("a.py", "")) == restored


@pytest.mark.parametrize(("mark", "restored"), [("@Override", True), ("", False)])
def test_where_overrides_are_marked_any_other_method_may_be_dead(mark, restored):
    old = f"class A extends B {{\n  {mark} public int f() {{\n    return 1;\n  }}\n  int n;\n}}\n"
    assert bool(broken(edited("A.java", old, "class A extends B {\n  int n;\n}\n"))) == restored


def test_a_name_that_only_coincides_is_no_use():
    dead = edited("route.py", f"class Dead(B):\n{OVERRIDE}def f():\n    pass\n", "")
    assert broken(dead, others={"b.py": "# a route\ndef g(router):\n    return router.f(router.allowed())\n"}) == {}


def test_a_long_statement_that_begins_like_an_import_is_none():
    text = "require('http').createServer(function (a, b) {\n" + "  b.set('h', 'v');\n" * 60 + "})\n"
    assert broken(edited("a.js", text, text.replace("'h'", "'i'", 1))) == {}
