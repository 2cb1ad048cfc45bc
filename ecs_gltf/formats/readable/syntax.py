"""Parses a Lua table, or JSON, as data. Nothing is executed."""

import re
from typing import Any, NoReturn

from ecs_gltf.asset.report import IssueLog

_NUMBER = r"[-+]?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?"
_SKIP = re.compile(r"(?:\s++|--\[(=*+)\[.*?\]\1\]|--(?!\[=*+\[)[^\r\n]*+|//[^\r\n]*+|/\*.*?\*/)*+", re.DOTALL)
_TOKEN = re.compile(
    rf"""(?P<hex>[-+]?0[xX][0-9a-fA-F]{{1,15}}\b)|(?P<number>(?:-\s++(?=[\d.]))?{_NUMBER})|(?P<word>[A-Za-z_]\w*+)
    |(?P<string>"(?:[^"\\\r\n]|\\.)*+"|'(?:[^'\\\r\n]|\\.)*+')|(?P<mark>[][{{}}=:,;])""",
    re.VERBOSE | re.ASCII,
)
# Most of a file is short lists of numbers, which are taken in one step.
_NUMBERS = re.compile(rf"\s*+{_NUMBER}(?:\s*+,\s*+{_NUMBER}){{0,15}}+\s*+,?\s*+(?=[]}}])", re.ASCII)
_KEY = re.compile(
    r"""(?:\[\s*+(?=["']))?([A-Za-z_]\w*+|"(?:[^"\\\r\n]|\\.)*+"|'(?:[^'\\\r\n]|\\.)*+')""", re.ASCII
)
_ESCAPE = re.compile(
    r"(?P<bytes>(?:\\[0-9]{1,3}|\\x[0-9a-fA-F]{2})++)|\\u[0-9a-fA-F]{4}|\\u\{[0-9a-fA-F]{1,5}\}|\\(?P<letter>.)"
)
_KEYWORDS = {"true": True, "false": False, "nil": None, "null": None}
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}


class Table:
    """A parsed list, object or, as Lua allows, both. `at` and the places are offsets into the text."""

    __slots__ = ("at", "items", "members", "places")

    def __init__(self, at: int) -> None:
        self.at = at
        self.items: list[Any] = []
        self.places: list[int] = []  # one per item; empty for a short list of numbers
        self.members: dict[str, tuple[Any, int]] = {}  # each key's value and offset


class Text:
    """Source text with its issue log, for reporting faults by line and column."""

    def __init__(self, text: str, log: IssueLog) -> None:
        self.text = text
        self.log = log

    def place(self, at: int) -> str:
        """Return "line L, column C" for an offset into the text."""
        before = self.text[:at].replace("\r\n", "\n").replace("\r", "\n")
        line = before.count("\n") + 1
        column = len(before) - before.rfind("\n")
        return f"line {line}, column {column}"

    def places_in(self, numbers: Table) -> list[int]:
        """Return the offset of each item in a short list of numbers, which the parser does not record."""
        found = re.compile(_NUMBER).finditer(self.text, numbers.at)
        return [number.start() for _, number in zip(numbers.items, found, strict=False)]

    def fail(self, at: int, message: str, code: str = "bad-mesh") -> NoReturn:
        self.log.reject(code, "", f"{self.place(at)}: {message}")


def parse(text: Text, max_depth: int) -> Table:
    """Parse the text as one table, optionally after `return`. Reject the load on a syntax error."""
    parser = _Parser(text, max_depth)
    if (word := parser.peek()) and word[0] == "return":
        parser.at = word.end()
    if not (first := parser.peek()) or first[0] != "{":
        parser.expected("'{': the file must be one table, with no code")
    table: Table = parser.value(0)
    if (end := parser.peek()) and end[0] in ";,":
        parser.at = end.end()
    if parser.peek() or parser.at < len(text.text):
        parser.expected("the end of the file")
    return table


class _Parser:
    """A recursive descent parser for Lua tables and JSON. `at` is its offset into the text."""

    def __init__(self, text: Text, max_depth: int) -> None:
        self._source = text
        self._text = text.text
        self._max_depth = max_depth
        self.at = 0

    def _skip(self) -> int:
        if skipped := _SKIP.match(self._text, self.at):
            self.at = skipped.end()
        return self.at

    def peek(self) -> re.Match[str] | None:
        return _TOKEN.match(self._text, self._skip())

    def _accept(self, marks: str) -> bool:
        """Consume the next character if it is one of `marks`, and return whether it was."""
        found = self._skip() < len(self._text) and self._text[self.at] in marks
        self.at += found
        return found

    def expected(self, what: str) -> NoReturn:
        token = self.peek()
        rest = self._text[self.at : self.at + 3]
        found = repr(token[0][:30] if token else rest[0]) if rest else "the end of the file"
        found = "a comment that is not closed" if rest.startswith(("--[", "/*")) else found
        self._source.fail(self.at, f"expected {what}, found {found}", "syntax")

    def value(self, depth: int) -> Any:
        token = self.peek()
        if (
            token is None
            or (token["mark"] and token[0] not in "{[")
            or (token["word"] and token[0] not in _KEYWORDS)
        ):
            self.expected("a number, a string or a table")
        self.at = token.end()
        if token["mark"]:
            return self._table(token.start(), "}" if token[0] == "{" else "]", depth + 1)
        if token["string"]:
            return _unquoted(token[0])
        if token["word"]:
            return _KEYWORDS[token[0]]
        return float(int(token[0], 16)) if token["hex"] else float("".join(token[0].split()))

    def _table(self, start: int, closer: str, depth: int) -> Table:
        table = Table(start)
        if depth > self._max_depth:
            self._source.fail(start, f"tables nest more than {self._max_depth} deep", "too-deep")
        if numbers := _NUMBERS.match(self._text, self.at):
            table.items = [float(part) for part in numbers[0].split(",") if part.strip()]
            self.at = numbers.end()
        while not self._accept(closer):
            at = self.at
            if (key := self._key()) is None:
                table.items.append(self.value(depth))
                table.places.append(at)
            elif key in table.members:
                self._source.fail(at, f"{key!r} is given twice")
            else:
                table.members[key] = self.value(depth), at
            if not self._accept(",;") and self._text[self.at : self.at + 1] != closer:
                opened = (
                    "" if self.at < len(self._text) else f" to close what {self._source.place(start)} opens"
                )
                self.expected(f"',' or {closer!r}{opened}")
        return table

    def _key(self) -> str | None:
        """Consume `Key =`, `["Key"] =` or `"Key":` and return the key, or return None if there is none."""
        start = self.at
        if found := _KEY.match(self._text, start):
            self.at = found.end()
            if (found[0][0] != "[" or self._accept("]")) and self._accept("=:"):
                return _unquoted(found[1]) if found[1][0] in "\"'" else found[1]
        self.at = start
        return None


def _unquoted(token: str) -> str:
    text = _ESCAPE.sub(_unescaped, token[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # joins JSON's surrogate pairs


def _unescaped(escape: re.Match[str]) -> str:
    if escape["bytes"]:  # Lua's byte escapes spell UTF-8.
        codes = (int(code[1:], 16) if code[0] == "x" else int(code) for code in escape[0].split("\\")[1:])
        return bytes(min(code, 255) for code in codes).decode(errors="replace")
    if escape["letter"]:
        return _ESCAPES.get(escape["letter"], escape["letter"])
    return chr(int(escape[0][2:].strip("{}"), 16))
