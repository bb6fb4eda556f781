"""Lines of text: users' text made safe to show, and emphasis for a terminal."""

from typing import Literal, Self, TypeAlias

Style: TypeAlias = Literal["bad", "good", "heading", "quiet"]


class Styled(str):
    """A line that a terminal shows in colour. Everywhere else it is plain text."""

    style: Style

    def __new__(cls, text: str, style: Style) -> Self:
        line = super().__new__(cls, text)
        line.style = style
        return line


def printable(text: object) -> str:
    r"""Spell out control characters, so that a name cannot steer the terminal or forge a line.

    >>> print(printable("a\x1b[2Jb\n"))
    a\x1b[2Jb\n
    """
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in str(text))
