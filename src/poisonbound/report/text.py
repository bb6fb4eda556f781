"""Users' text, made safe to show."""


def printable(text: object) -> str:
    r"""Spell out control characters, so that a name cannot steer the terminal or forge a line.

    >>> print(printable("a\x1b[2Jb\n"))
    a\x1b[2Jb\n
    """
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in str(text))
