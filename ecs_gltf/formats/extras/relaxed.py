"""The tolerant parser for JSON or a Python repr as people type it. Nothing is evaluated.

Quotes may be single, curly or missing, `=` may stand for `:`, and trailing commas, tuples and
numbers such as `.5` are fine. The braces around the whole may be left out.
"""

import re
from typing import Any, NoReturn

_TOKEN = re.compile(
    r"""\s*(?:(?P<mark>[{}\[\]():=,;])
    |"(?P<double>(?:[^"\\]|\\.)*)"|'(?P<single>(?:[^'\\]|\\.)*)'
    |[\u201c\u201d\u2018\u2019](?P<curly>[^\u201c\u201d\u2018\u2019]*)[\u201c\u201d\u2018\u2019]
    |(?P<bare>[^\s{}\[\]():=,;"'][^\n{}\[\]():=,;"']*))""",
    re.VERBOSE | re.DOTALL,
)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_WORDS = {"true": True, "false": False, "null": None, "none": None}
_CLOSERS = {"{": "}", "[": "]", "(": ")"}
_ESCAPES = {"n": "\n", "t": "\t"}
_MAX_DEPTH = 32


def parse(text: str) -> Any:
    """Return the data in `text`, or raise a `ValueError` that says what was expected and where."""
    # With semicolons between bare pairs, commas belong to the values: `size=1,2,3; mass=0,5`.
    pairs = [re.split("[:=]", part) for part in text.split(";") if part.strip()]
    if ";" in text and all(len(pair) == 2 for pair in pairs) and not re.search(r"""[{}"']""", text):
        members = {key.strip(): value.strip() for key, value in pairs}
        if len(members) == len(pairs):
            return members
    return _Parser(text).parse()


class _Parser:
    """A recursive-descent parser over the tokens of one text."""

    def __init__(self, text: str) -> None:
        self._text = text.rstrip()
        self._tokens = list[re.Match[str]]()
        self._next = 0
        at = 0
        while at < len(self._text):
            token = _TOKEN.match(self._text, at)
            if token is None:
                raise ValueError(f"a quote is not closed, after character {at}")
            self._tokens.append(token)
            at = token.end()

    def parse(self) -> Any:
        value = self._members("", 0) if self._mark(1) in (":", "=") else self._value(0)
        if self._next < len(self._tokens):
            self._fail("the end")
        return value

    def _mark(self, ahead: int = 0) -> str | None:
        """Return the next punctuation mark, "" at the end of the text, or None for any other token."""
        at = self._next + ahead
        return self._tokens[at]["mark"] if at < len(self._tokens) else ""

    def _take(self, *marks: str) -> bool:
        """Consume the next token if it is one of `marks`, and return whether it was."""
        taken = self._mark() in marks
        self._next += taken
        return taken

    def _value(self, depth: int) -> Any:
        mark = self._mark()
        if mark is None:
            return self._scalar()
        if mark not in _CLOSERS or depth == _MAX_DEPTH:
            self._fail("a value")
        self._next += 1
        if mark == "{" and (self._mark() == "}" or self._mark(1) in (":", "=")):
            return self._members("}", depth + 1)
        items = []
        while not self._take(_CLOSERS[mark]):
            items.append(self._value(depth + 1))
            if not self._take(",", ";") and self._mark() != _CLOSERS[mark]:
                self._fail(f"',' or {_CLOSERS[mark]!r}")
        return items

    def _members(self, closer: str, depth: int) -> dict[str, Any]:
        members = {}
        while not self._take(closer):
            if self._mark() is not None:
                self._fail(f"a key or {closer!r}" if closer else "a key")
            key = self._string()
            if key in members:
                raise ValueError(f"{key!r} is given twice")
            if not self._take(":", "="):
                self._fail("':'")
            members[key] = self._value(depth)
            self._take(",", ";")
        return members

    def _scalar(self) -> Any:
        bare = self._tokens[self._next]["bare"]
        text = self._string()
        if bare and _NUMBER.fullmatch(text):
            return float(text)
        return _WORDS.get(text.lower(), text) if bare else text

    def _string(self) -> str:
        token = self._tokens[self._next]
        self._next += 1
        text = token[token.lastgroup or 0]
        return text.strip() if token["bare"] else re.sub(r"\\(u[0-9a-fA-F]{4}|.)", _unescaped, text)

    def _fail(self, expected: str) -> NoReturn:
        if self._next >= len(self._tokens):
            raise ValueError(f"expected {expected}, but it ends")
        token = self._tokens[self._next]
        found = token[0].lstrip()
        raise ValueError(f"expected {expected} at character {token.end() - len(found) + 1}, found {found!r}")


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPES.get(code, code)
