"""A few lines of YAML to go into someone else's file, at its indentation."""

import re
import textwrap
from collections.abc import Iterator, Mapping
from typing import TypeAlias

Fields: TypeAlias = Mapping[str, "str | Fields"]

_WIDTH = 100
_PLAIN = re.compile(r"[A-Za-z](?:[\w ()\[\]<>=*/.,+-]|:(?=\w))*(?<! )", re.ASCII)
_KEYWORDS = ("y", "n", "yes", "no", "on", "off", "true", "false", "null")


def wrapped(text: str, start: str) -> list[str]:
    """Lines that each begin with `start`, broken only at spaces."""
    width = max(_WIDTH - len(start), 40)
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    return [start + line for line in lines]


def item_lines(fields: Fields, indent: int) -> list[str]:
    """A mapping as an item of a list whose dashes are so far indented."""
    first, *rest = _block(fields, indent + 2)
    return [f"{' ' * indent}- {first.lstrip()}", *rest]


def _block(fields: Fields, indent: int) -> Iterator[str]:
    for name, value in fields.items():
        key = f"{' ' * indent}{_scalar(name)}:"
        if not isinstance(value, str):
            yield from (key, *_block(value, indent + 2))
        elif len(key + value) > _WIDTH and value.isprintable() and value == " ".join(value.split()):
            yield from (f"{key} >-", *wrapped(value, " " * (indent + 2)))
        else:
            yield f"{key} {_scalar(value)}"


def flow(fields: "str | Fields") -> str:
    """The same on one line, in the style of JSON."""
    if isinstance(fields, str):
        return _quoted(fields)
    return "{" + ", ".join(f"{_quoted(k)}: {flow(v)}" for k, v in fields.items()) + "}"


def _scalar(text: str) -> str:
    """Text that stays text in YAML 1.1, which Kubernetes reads, and in 1.2."""
    if _PLAIN.fullmatch(text) and text.lower() not in _KEYWORDS:
        return text
    return f"'{text}'" if '"' in text and "'" not in text and text.isprintable() else _quoted(text)


def _quoted(text: str) -> str:
    return '"' + escaped(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def escaped(text: str) -> str:
    """With its control characters spelled out, as YAML reads them in double quotes."""
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in text)
