"""Parses as much of the shell's grammar as CI scripts use. Words keep their quotes."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

LONGEST_SCRIPT = 100_000
_DEEPEST = 20
_OPERATOR = re.compile(r"\d?(?:<<<|<<-?|>>|>&|<&|>\||[<>](?!\())|&>>?|&&|\|\||;;&?|\|&|[;&|()\n]")
_BLANK = re.compile(r"(?>(?:[ \t\r]|\\\n)*)(?:#[^\n]*)?")
_PLAIN = re.compile(r"""[^ \t\r\n;&|()<>'"`$\\]+""")
_CLOSERS = {"$(": ")", "${": "}", "(": ")", '"': '"', "`": "`"}


class Unreadable(Exception):
    """A file that we cannot make sense of. The message follows the word "since"."""


@dataclass(frozen=True)
class Simple:
    words: tuple[str, ...]
    output: str = ""  # where its output is redirected


@dataclass(frozen=True)
class Pipeline:
    parts: tuple["Node", ...]
    negated: bool
    after: str  # the operator that joins it to the one before: && or ||, else nothing
    background: bool = False


Block = tuple[Pipeline, ...]


@dataclass(frozen=True)
class Group:
    body: Block
    subshell: bool


@dataclass(frozen=True)
class If:
    condition: Block
    then: Block
    otherwise: Block


@dataclass(frozen=True)
class Loop:
    body: Block
    variable: str = ""  # `while` has none
    words: tuple[str, ...] = ()


@dataclass(frozen=True)
class Case:
    word: str
    arms: tuple[tuple[tuple[str, ...], Block], ...]


@dataclass(frozen=True)
class Function:
    name: str
    body: "Node"


Node = Simple | Group | If | Loop | Case | Function


def parse(script: str) -> Block:
    if len(script) > LONGEST_SCRIPT:
        raise Unreadable("a script is too long")
    return _Parser(list(_tokens(script))).block([""])


def end_of_quote(text: str, at: int, depth: int = 0) -> int:
    """Where the quotation, substitution or escape that starts at `at` ends. Any other character stands alone."""
    if text[at] == "\\":
        return at + 2
    if text[at] == "'" and (end := text.find("'", at + 1)) > 0:
        return end + 1
    opener = text[at : at + 2] if text[at] == "$" else text[at]
    if opener not in _CLOSERS and opener != "'":
        return at + 1
    at += len(opener)
    while at < len(text) and depth < _DEEPEST and opener != "'":
        if text[at] == _CLOSERS[opener]:
            return at + 1
        is_literal = (opener in '"`' and text[at] in "'(") or (opener == "${" and text[at] == "(")
        at = at + 1 if is_literal else end_of_quote(text, at, depth + 1)
    raise Unreadable("a script leaves a quotation open")


def _tokens(text: str) -> Iterator[str]:
    at, previous, documents = 0, "", list[str]()
    while (blank := _BLANK.match(text, at)) and (at := blank.end()) < len(text):
        operator = _OPERATOR.match(text, at)
        end = operator.end() if operator else _end_of_word(text, at)
        token, at = text[at:end].replace("\\\n", ""), end
        if previous in ("<<", "<<-"):
            documents.append(token.strip("'\"\\"))
        while token == "\n" and documents and at < len(text):  # The lines of a here-document are no commands.
            end = text.find("\n", at) + 1 or len(text)
            documents, at = documents[text[at:end].strip() == documents[0] :], end
        yield (previous := token)


def _end_of_word(text: str, at: int) -> int:
    start = at
    while at < len(text):
        if plain := _PLAIN.match(text, at):
            at = plain.end()
        elif text[at] in "'\"`$\\" or (text[at] == "(" and text[at - 1] in "=<>@!") or at == start:
            at = end_of_quote(text, at)
        else:
            break
    return at


class _Parser:
    def __init__(self, tokens: list[str]) -> None:
        self._tokens, self._depth = tokens[::-1], 0

    def block(self, ends: Collection[str]) -> Block:
        found, after = list[Pipeline](), ""
        while self._skip("\n", ";") not in ends:
            negated, parts = self._accept("!"), [self._node()]
            while self._accept("|", "|&"):
                self._skip("\n")
                parts.append(self._node())
            found.append(Pipeline(tuple(parts), negated, after, self._accept("&")))
            after = self._take() if self._next in ("&&", "||") else ""
        return tuple(found)

    @property
    def _next(self) -> str:
        return self._tokens[-1] if self._tokens else ""

    def _take(self) -> str:
        if not self._tokens:
            raise Unreadable("a script ends in the middle of a command")
        return self._tokens.pop()

    def _accept(self, *tokens: str) -> bool:
        return self._next in tokens and bool(self._take())

    def _skip(self, *tokens: str) -> str:
        while self._accept(*tokens):
            pass
        return self._next

    def _until(self, *ends: str) -> list[str]:
        return list(iter(lambda: "" if (token := self._take()) in ends else token, ""))

    def _closed(self, end: str) -> Block:
        body = self.block([end])
        self._take()
        return body

    def _node(self) -> Node:
        self._depth += 1
        if self._depth > _DEEPEST:
            raise Unreadable("a script is nested too deep")
        compound = self._compound()
        rest = self._simple(required=not compound)
        self._depth -= 1
        return compound or rest

    def _compound(self) -> Node | None:
        if self._accept("if"):
            return self._if()
        if self._accept("while", "until"):
            self._closed("do")
            return Loop(self._closed("done"))
        if self._accept("for"):
            head = [word for word in self._until("do") if not _OPERATOR.fullmatch(word)]
            return Loop(self._closed("done"), "".join(head[:1]), tuple(head[2:]))
        if self._accept("case"):
            return self._case()
        if self._next in ("{", "("):
            subshell = self._take() == "("
            return Group(self._closed(")" if subshell else "}"), subshell)
        if self._accept("[["):
            return Simple(("[[", *self._until("]]"), "]]"))
        if self._accept("function") or self._tokens[-3:-1] == [")", "("]:
            name = self._take()
            self._skip("(", ")", "\n")
            return Function(name, self._node())
        return None

    def _if(self) -> If:
        condition, then = self._closed("then"), self.block(["elif", "else", "fi"])
        if self._next == "elif":
            self._tokens[-1] = "if"
            return If(condition, then, (Pipeline((self._node(),), False, ""),))
        return If(condition, then, self._closed("fi") if self._take() == "else" else ())

    def _case(self) -> Case:
        word, arms = "".join(self._until("in")[:1]), []
        while self._skip("\n", ";;", ";;&", "(") != "esac":
            patterns = tuple(each for each in self._until(")") if each != "|")
            arms.append((patterns, self.block([";;", ";;&", "esac"])))
        self._take()
        return Case(word, tuple(arms))

    def _simple(self, *, required: bool) -> Simple:
        words, output, left = [], "", len(self._tokens)
        while self._next:
            if not _OPERATOR.fullmatch(self._next):
                if not required:
                    break
                words.append(self._take())
            elif "<" in self._next or ">" in self._next:
                operator, target = self._take(), self._take()
                output = target if operator in (">", ">>") else output
            else:
                break
        if required and left == len(self._tokens):
            raise Unreadable("a script is not valid for bash")
        return Simple(tuple(words), output)
