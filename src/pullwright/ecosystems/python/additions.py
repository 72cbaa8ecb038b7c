"""Whether a change to a Python test file only adds tests, so that those which it had need not run again."""

import ast

from pullwright.ecosystems.python.cases import parse_python

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def only_adds_tests(old_text: str, new_text: str) -> bool:
    old, new = parse_python(old_text), parse_python(new_text)
    if not (old and new):
        return False
    used = {node.id for node in ast.walk(old) if isinstance(node, ast.Name)}
    return _extends(old.body, new.body, used)


def _extends(old: list[ast.stmt], new: list[ast.stmt], used: set[str]) -> bool:
    (old_imports, old_rest), (new_imports, new_rest) = _split(old), _split(new)
    if not old_imports <= new_imports or any(name in used or name == "*" for name, _ in new_imports - old_imports):
        return False
    defined = {each.name for each in old_rest if isinstance(each, _DEFINITIONS)}
    waiting = old_rest[::-1]
    for statement in new_rest:
        if waiting and _is_kept(waiting[-1], statement, used):
            waiting.pop()
        elif (
            not (isinstance(statement, _DEFINITIONS) and statement.name.lower().startswith("test"))
            or statement.name in defined
        ):
            return False
    return not waiting


def _is_kept(old: ast.stmt, new: ast.stmt, used: set[str]) -> bool:
    if not (isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef)):
        return ast.dump(old) == ast.dump(new)
    heads = [[each.name, *map(ast.dump, [*each.bases, *each.keywords, *each.decorator_list])] for each in (old, new)]
    return heads[0] == heads[1] and _extends(old.body, new.body, used)


def _split(body: list[ast.stmt]) -> tuple[set[tuple[str, str]], list[ast.stmt]]:
    """The imports as (the name bound, where it comes from), and the other statements."""
    imports = {
        (
            alias.asname or alias.name.partition(".")[0],
            f"{getattr(each, 'level', 0)} {getattr(each, 'module', '')} {alias.name}",
        )
        for each in body
        if isinstance(each, ast.Import | ast.ImportFrom)
        for alias in each.names
    }
    return imports, [each for each in body if not isinstance(each, ast.Import | ast.ImportFrom)]
