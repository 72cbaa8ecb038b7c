"""What a session of nox does, as far as its plain statements tell. The noxfile is read, never run."""

import ast
import functools
import re
import shlex
from collections.abc import Mapping, Sequence

from pullwright.core.repository.files import Files
from pullwright.ecosystems.python.cases import parse_python
from pullwright.ecosystems.python.ci.words import around_dashes, names, parse, plain
from pullwright.ecosystems.python.tasks.task import Task, is_test_name

MOST_TASKS = 6
MOST_STATEMENTS = 500
LONGEST_VALUE = 500  # a string's characters, or a list's items
_CHOOSING = ("-s", "-e", "--session", "--sessions")
_VALUES = names("-p --python --pythons -P --force-python --extra-python -db --default-venv-backend -fb -k -t --tags")

Value = str | list["Value"] | dict[str, "Value"] | None  # None is a value that we cannot tell


def tasks(arguments: Sequence[str], variables: Mapping[str, str], files: Files) -> list[Task] | None:
    own, posargs = around_dashes(arguments)
    given = parse(own, _VALUES | {*_CHOOSING})
    if given.has("--version", "-l", "--list", "--install-only"):
        return []
    if not (module := parse_python(files.text("noxfile.py"))):
        return None
    sessions = {name: each for each in module.body if isinstance(each, ast.FunctionDef) and (name := _name(each))}
    asked = [*given.values(*_CHOOSING), *map(plain, given.rest)] or variables.get("NOXSESSION", "").split()
    # As in `tests-3.12(django='5')`.
    wanted = [re.sub(r"(?:-(?:pypy|\$|\d).*|\(.*)", "", each) for each in asked if not each.startswith("$")]
    wanted = wanted or list(filter(is_test_name, sessions))[:1]
    if not wanted or not sessions.keys() >= {*wanted}:
        return None
    return [_Session(module, posargs).task(name, sessions[name]) for name in [*dict.fromkeys(wanted)][:MOST_TASKS]]


def _name(function: ast.FunctionDef) -> str:
    for decorator in function.decorator_list:
        if ast.unparse(getattr(decorator, "func", decorator)).rpartition(".")[2] == "session":
            named = [each.value for each in getattr(decorator, "keywords", ()) if each.arg == "name"]
            return str(getattr(named[0], "value", "")) if named else function.name
    return ""


class _Session:
    def __init__(self, module: ast.Module, posargs: Sequence[str]) -> None:
        self._functions = {each.name: each for each in module.body if isinstance(each, ast.FunctionDef)}
        self._values: dict[str, Value] = {"session.posargs": list(posargs)}
        self._commands: list[str] = []
        self._env: dict[str, str] = {}
        self._cwd, self._left = "", MOST_STATEMENTS
        self._follow([each for each in module.body if isinstance(each, ast.Assign | ast.AnnAssign)])

    def task(self, name: str, function: ast.FunctionDef) -> Task:
        for decorator in function.decorator_list:
            if isinstance(decorator, ast.Call) and ast.unparse(decorator.func).endswith("parametrize"):
                match [self._value(each) for each in decorator.args]:
                    case [str(parameter), [*_, last]]:
                        self._values[parameter] = last
        self._call(function, [])
        return Task(name, tuple(self._commands), installs_project=False, env=self._env, cwd=self._cwd)

    def _call(self, function: ast.FunctionDef, arguments: Sequence[ast.expr]) -> None:
        parameters = [each.arg for each in function.args.args]
        self._values |= {name: self._value(each) for name, each in zip(parameters, arguments, strict=False)}
        self._values |= {f"{name}.posargs": self._values["session.posargs"] for name in parameters[:1]}
        self._functions.pop(function.name, None)  # It may call itself.
        self._follow(function.body)

    def _follow(self, body: Sequence[ast.stmt]) -> None:
        for statement in body:
            self._left -= 1
            if self._left < 0:
                return
            match statement:
                case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), value=ast.expr() as value):
                    self._values[name] = self._value(value)
                case ast.Assign(targets=[ast.Subscript(value=ast.Attribute(attr="env"), slice=key)], value=value):
                    self._env |= self._variables(ast.Dict([key], [value]))
                case ast.AugAssign(target=ast.Name(id=name) as target, op=ast.Add() as add, value=value):
                    self._values[name] = self._value(ast.BinOp(target, add, value))
                case ast.If(test=test, body=then, orelse=otherwise):
                    self._follow(then if self._holds(test) else otherwise)
                case ast.With(body=inner) | ast.Try(body=inner):
                    self._follow(inner)
                case ast.Expr(value=ast.Call(func=ast.Name(id=name), args=arguments)) if name in self._functions:
                    self._call(self._functions[name], arguments)
                case ast.Expr(value=ast.Call(func=ast.Attribute(attr=method, value=owner)) as call):
                    self._method(owner, method, call)

    def _method(self, owner: ast.expr, method: str, call: ast.Call) -> None:
        values = self._items(call.args)
        # An option without its value would take the next word for it.
        pairs = zip(values, [*values[1:], ""], strict=False)
        words = [each for each, after in pairs if isinstance(each, str) and not (after is None and _takes_value(each))]
        if method == "install":
            self._commands.append(shlex.join(["pip", "install", *words]))
        elif method in ("run", "run_install", "run_always") and values and isinstance(values[0], str):
            given = [self._variables(each.value) for each in call.keywords if each.arg == "env"]
            variables = [f"{name}={value}" for each in given for name, value in each.items()]
            self._commands.append(" ".join([*variables, shlex.join(words)]))
        elif method in ("chdir", "cd") and words and re.fullmatch(r"\w[\w/-]*", words[0]):
            self._cwd = words[0].rstrip("/")
        elif method in ("append", "extend") and isinstance(owner, ast.Name):
            added = call.args if method == "append" else [ast.Starred(each) for each in call.args]
            self._values[owner.id] = self._items([ast.Starred(owner), *added])

    def _variables(self, node: ast.expr) -> dict[str, str]:
        found = self._value(node)
        pairs = found.items() if isinstance(found, dict) else ()
        return {name: shlex.quote(each) for name, each in pairs if isinstance(each, str) and name.isidentifier()}

    def _holds(self, test: ast.expr) -> bool:
        """A condition that we cannot evaluate counts as false."""
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            return self._value(test.operand) in ([], "")
        return bool(self._value(test))

    def _items(self, nodes: Sequence[ast.expr]) -> list[Value]:
        found = list[Value]()
        for node in nodes[:LONGEST_VALUE]:
            value = self._value(node.value if isinstance(node, ast.Starred) else node)
            found += [value] if not isinstance(node, ast.Starred) else value if isinstance(value, list) else []
        return found[:LONGEST_VALUE]

    def _value(self, node: ast.expr | None) -> Value:
        match node:
            case ast.Constant(value=str(text)):
                return text
            case ast.Name() | ast.Attribute():
                return self._values.get(ast.unparse(node))
            case ast.List(elts=elements) | ast.Tuple(elts=elements):
                return self._items(elements)
            case ast.Dict(keys=keys, values=values):
                pairs = zip(map(self._value, keys), map(self._value, values), strict=True)
                return {key: value for key, value in pairs if isinstance(key, str)}
            case ast.JoinedStr(values=parts):
                inner = (each.value if isinstance(each, ast.FormattedValue) else each for each in parts)
                return functools.reduce(_joined, ["", *map(self._value, inner)])
            case ast.BoolOp(op=ast.Or(), values=choices):
                return next(filter(None, map(self._value, choices)), None)
            case ast.IfExp(test=test, body=then, orelse=otherwise):
                return self._value(then if self._holds(test) else otherwise)
            case ast.BinOp(left=left, op=ast.Add(), right=right):
                return _joined(self._value(left), self._value(right))
            case ast.Call(func=ast.Attribute(attr="dependency_groups"), args=[_, *groups]):
                return [word for each in self._items(groups) for word in ("--group", each)]
        return None


def _joined(left: Value, right: Value) -> Value:
    if isinstance(left, str) and isinstance(right, str):
        return (left + right)[:LONGEST_VALUE]
    return (left + right)[:LONGEST_VALUE] if isinstance(left, list) and isinstance(right, list) else None


def _takes_value(word: str) -> bool:
    return word.startswith("-") and "=" not in word
